"""A whole generated head: a starter head's skin in a new style, its parts, and the clues that an artist would leave."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.random import Generator, default_rng
from scipy import sparse
from scipy.spatial import cKDTree
from scipy.special import softmax

from ...formats.library.references import STARTER_FOLDER, SUFFIX, read_reference
from ...solver.anatomy.clues import Clues
from ...solver.anatomy.face import FOLLOWERS, MOUTH, Face, Part
from ...solver.anatomy.outline import Outline
from ...solver.arrays import Bools, Floats, Ints, norm, smoothstep, transformed
from ...solver.frame import LANDMARK, face_frame
from ...solver.geometry.mesh import pieces
from ...solver.geometry.paint import Paint
from ...solver.geometry.raster import Grid
from ...solver.geometry.triangle_mesh import TriangleMesh
from ...solver.geometry.weld import seam_groups
from ...solver.head import Head, Shapes
from ...solver.library.reference import Reference
from ...solver.transfer.rigid_parts import read_jaw
from ..landmark_training.random_styles import ANIME, REAL, random_style, restyled
from .dressing import Dresser
from .eyes import random_eye
from .items import DARK, Item, chance, merged
from .mouths import fangs, loose_bag, random_mouth

_KEYS = ("jawOpen", "eyeBlinkLeft", "eyeBlinkRight", "browInnerUp", "mouthSmileLeft", "mouthSmileRight")


@dataclass(frozen=True)
class GeneratedHead:
    head: Head  # in the face frame, with an object for each item
    landmarks: Floats  # as rough as found ones are
    clues: Clues
    parts: Ints  # (n,) the truth

    def pieces(self) -> Iterator[Ints]:
        """The vertices of each connected piece; of one that holds several parts, those of each part."""
        piece = np.zeros(len(self.parts), int)
        for index, (_, span) in enumerate(self.head.spans()):
            own = self.head.triangles[
                (self.head.triangles[:, 0] >= span.start) & (self.head.triangles[:, 0] < span.stop)
            ]
            groups = seam_groups(self.head.vertices[span], own - span.start)
            piece[span] = span.start + pieces(groups[own - span.start], groups.max() + 1)[groups] * (index > 0)
        labels = piece * len(Part) + self.parts
        return (np.flatnonzero(labels == label) for label in np.unique(labels))


@cache
def starter_heads() -> list[Reference]:
    return [read_reference(path) for path in sorted(STARTER_FOLDER.glob(f"*{SUFFIX}"))]


def random_head(rng: Generator) -> GeneratedHead:
    base, style = starter_heads()[rng.integers(len(starter_heads()))], random_style(rng)
    face, stylised = base.face, style is ANIME or (style is not REAL and chance(rng, 0.3))
    in_mouth = face.lining & (face.skin.vertices[:, 2] < -22)
    skin, mouth = _with_mouth(rng, face, in_mouth, stylised)
    if has_fangs := chance(rng, 0.03 if style is REAL else 0.14):
        mouth = [fangs(rng, face.edges(MOUTH)), *(item for item in mouth if item.name == "tongue")]
    marks = _agape(base, rng.uniform(0.05, 0.55) * chance(rng, 0.7 if has_fangs else 0.15), skin, mouth)
    blocks = [skin, *(item.vertices for item in mouth), marks]
    points = restyled(rng, np.vstack(blocks), marks, style)
    points = _beastly(rng, points, points[-len(face.landmarks) :]) if style is not ANIME else points
    points = transformed(face_frame(points[-len(face.landmarks) :]), points)
    skin, *moved, landmarks = np.split(points, np.cumsum([len(block) for block in blocks[:-1]]))
    items = [replace(item, vertices=vertices) for item, vertices in zip(mouth, moved, strict=True)]

    triangles = face.skin.triangles
    outer = TriangleMesh(skin, triangles[~face.lining[triangles].all(1)])
    dresser, seed = Dresser(rng, outer, landmarks, stylised), int(rng.integers(1 << 30))
    flip = np.array([-1, 1, 1])
    items += random_eye(default_rng(seed), face.edges("eye.L", skin), dresser.on_skin, stylised)
    right = random_eye(
        default_rng(seed),
        flip * face.edges("eye.R", skin)[:, ::-1],
        lambda at, off: flip * dresser.on_skin(flip * at, off),
        stylised,
    )
    items += [*(item.mirrored() for item in right), *dresser.dress()]

    unlined = (in_mouth & chance(rng, 0.25)) | (face.lining & ~in_mouth & chance(rng, 0.45))
    unlined &= face.to_edges > rng.uniform(1, 8)
    if (unlined & in_mouth).any() and chance(rng, 0.4):
        bag = TriangleMesh(skin, triangles).within(in_mouth & (face.to_edges > 10))[1]
        items.append(loose_bag(bag, face.edges(MOUTH, skin).mean((0, 1))))
    if mouth and chance(rng, 0.12):
        items += _throat_scraps(rng, TriangleMesh(skin, triangles), in_mouth, merged(items[: len(mouth)]))
    items.insert(0, _skin_item(rng, skin, triangles[~unlined[triangles].any(1)]))
    whole = merged(items)
    starts = np.cumsum([0, *(len(item.vertices) for item in items)])
    head = Head(whole.vertices, whole.triangles, tuple(item.name for item in items), starts)
    clues = _clues(rng, base, skin, whole, np.repeat(np.arange(len(items)), np.diff(starts)))
    error = rng.normal(0, rng.uniform(0.2, 1.1), landmarks.shape)
    error[LANDMARK["lip_lower"]] = error[LANDMARK["lip_upper"]]
    return GeneratedHead(head, landmarks + error, clues, whole.parts)


def _with_mouth(rng: Generator, face: Face, in_mouth: Bools, stylised: bool) -> tuple[Floats, list[Item]]:
    """The skin with a mouth bag of some other size, and what is in the mouth, pressed back where it would show."""
    skin, lips = face.skin.vertices.copy(), face.edges(MOUTH)[:, 16].mean(0)
    size = rng.uniform([0.7, 0.35, 0.3], [1, 0.8, 0.7]) if stylised else rng.uniform([0.75, 0.55, 0.45], [1.05, 1.1, 1])
    deep = in_mouth * smoothstep(3, 16, face.edge_distances[MOUTH].min(0))
    skin += deep[:, None] * (size - 1) * (skin - lips)
    front = face.skin.view(Grid.around(0, lips[2], 60, 50, 1.5))
    items = random_mouth(rng, face, simple=chance(rng, 0.85 if stylised else 0.15)) if chance(rng, 0.95) else []
    for item in items:
        depths = front.depths_around(item.vertices).min(0)
        item.vertices[:, 1] = np.maximum(item.vertices[:, 1], np.where(depths < lips[1] + 25, depths + 1.5, -np.inf))
    return skin, items


def _agape(base: Reference, weight: float, skin: Floats, mouth: list[Item]) -> Floats:
    """Open the jaw of `skin` and `mouth` by this much, and return the landmarks."""
    face = base.face
    key = weight * base.shapes.dense("jawOpen", len(face.vertices))
    skin += key[: len(skin)]
    for item in mouth:
        lower = item.parts != Part.UPPER_TEETH
        item.vertices[lower] += read_jaw(face, key[:, None]).motion(item.vertices[lower])[:, 0]
    landmarks = face.landmarks + key[cKDTree(face.skin.vertices).query(face.landmarks)[1]]
    landmarks[Outline.rows(MOUTH)] = Outline.around(face.edges(MOUTH, skin)).points
    return landmarks


def _beastly(rng: Generator, points: Floats, landmarks: Floats) -> Floats:
    """Sometimes a muzzle, a great lower face, or eyes that look sideways."""
    lips, (x, y, z) = landmarks[LANDMARK["lip_upper"]], points.T
    if chance(rng, 0.14):
        snout = np.exp(-((x / rng.uniform(26, 42)) ** 2) - ((z - lips[2] - 4) / 42) ** 4)
        y = y - rng.uniform(20, 65) * snout * smoothstep(110, 0, y)
    if chance(rng, 0.12):
        growth = rng.uniform(0.2, 0.65) * smoothstep(-10, -45, z)
        x, y, z = x * (1 + growth), y + growth * (y - 20), z + growth * (z + 15)
    if chance(rng, 0.08):
        y = y + rng.uniform(0.3, 0.9) * (np.abs(x) - 10).clip(0, 45) * smoothstep(-60, -15, z)
    return np.c_[x, y, z]


def _throat_scraps(rng: Generator, skin: TriangleMesh, in_mouth: Bools, mouth: Item) -> list[Item]:
    """What Solidify or a copied layer leaves at the far end of the mouth's bag, behind all that is in it."""
    rows, y = np.flatnonzero(in_mouth), skin.vertices[:, 1]
    deep = in_mouth & (y > max(y[rows].max() - rng.uniform(8, 30), mouth.vertices[:, 1].min() + 55))
    deep &= norm(skin.vertices - skin.vertices[rng.choice(rows, p=softmax(y[rows] / 8))]) < rng.uniform(15, 40)
    layer = skin.vertices + rng.uniform(1.5, 7) * skin.normals, skin.triangles[deep[skin.triangles].all(1)]
    return [Item.of("scraps", [layer], Part.STILL, DARK)] if len(layer[1]) else []


def _skin_item(rng: Generator, vertices: Floats, triangles: Ints) -> Item:
    """Whole, split along seams, or in two pieces with a crack between them."""
    centres, meshes = vertices[triangles].mean(1), [(vertices, triangles)]
    if chance(rng, 0.3):
        island = cKDTree(centres[rng.integers(len(centres), size=rng.integers(2, 14))]).query(centres)[1]
        meshes = [(vertices, triangles[island == number]) for number in np.unique(island)]
    elif chance(rng, 0.2):
        above = centres[:, 2] > rng.choice([-32, 30]) + rng.normal(0, 4)
        meshes = [(vertices, triangles[~above]), (vertices + [0, 0, rng.uniform(0.1, 0.5)], triangles[above])]
    return Item.of("skin", meshes, Part.SKIN, (*(rng.uniform(0.35, 1) * np.array([1, 0.8, 0.7])), 1.0))


def _clues(rng: Generator, base: Reference, skin: Floats, whole: Item, item: Ints) -> Clues:
    """Each kind is often missing, or missing on some items, so that none can be relied on."""
    face = base.face

    def most_items(share: float) -> Bools:
        return ((rng.random(item.max() + 1) < share) | (np.arange(item.max() + 1) == 0))[item]

    tints = (whole.colours * rng.uniform(0.75, 1.2, (item.max() + 1, 4))[item] * [1, 1, 1, 1.2]).clip(0, 1)
    tints[:, 3] = np.where(most_items(rng.choice([0, 0.9, 1])), tints[:, 3], 1)
    tints[:, :3] = np.where(most_items(rng.choice([0, 0.8, 1]))[:, None], tints[:, :3], rng.uniform(0.2, 0.9))
    known = np.ones(len(whole.triangles), bool)
    paint = replace(Paint.blank(len(known)), tints=tints[whole.triangles], coloured=known)

    outer = np.flatnonzero(~face.lining)
    under = outer[cKDTree(skin[outer]).query(whole.vertices, eps=0.3)[1]]
    keys = np.array([base.shapes.dense(name, len(face.vertices)) for name in _KEYS])
    motion = keys[:, under] * np.isin(whole.parts, (Part.SKIN, *FOLLOWERS))[:, None]
    on_jaw, is_eye = (
        np.isin(whole.parts, (Part.LOWER_TEETH, Part.TONGUE)),
        np.isin(whole.parts, (Part.LEFT_EYE, Part.RIGHT_EYE)),
    )
    jaw = read_jaw(face, keys[:1].swapaxes(0, 1))
    lips = face.landmarks[LANDMARK["lip_upper"]] - skin[face.curves["lip_upper"].nearest_vertices[16]]
    motion[0, on_jaw] = jaw.motion(whole.vertices[on_jaw] + lips)[:, 0] * rng.uniform(0.6, 1.3)
    motion[0, whole.parts == Part.UPPER_TEETH, 2] = rng.choice([0, 0, 0, 5])
    alone = (is_eye & chance(rng, 0.5)) | ((whole.parts == Part.TONGUE) & chance(rng, 0.5)) | ~most_items(0.95)
    motion = np.concatenate(
        [motion[rng.random(len(_KEYS)) < 0.85] * rng.uniform(0.3, 1.2), [alone[:, None] * rng.normal(0, 6, 3)]]
    )
    motion *= most_items(rng.choice([0.2, 0.9, 1]))[:, None]
    shapes = Shapes.from_dense({str(index): key for index, key in enumerate(motion) if key.any()})

    jaw_share = np.where(
        on_jaw, 1, (norm(keys[0, under]) / 20).clip(0, 1) * np.isin(whole.parts, (Part.SKIN, *FOLLOWERS))
    )
    jaw_share = jaw_share * chance(rng, 0.5)
    own = (is_eye & chance(rng, 0.7)) | ((whole.parts == Part.TONGUE) & chance(rng, 0.3))
    own |= (whole.parts == Part.STILL) & ~most_items(0.5)
    weights = sparse.csr_matrix(np.c_[np.c_[1 - jaw_share, jaw_share] * ~own[:, None], own] * most_items(0.95)[:, None])
    return Clues(
        paint if chance(rng, 0.55) else None,
        shapes if chance(rng, 0.3) else Shapes.from_dense({}),
        weights if chance(rng, 0.4) else None,
    )
