"""A reference's skeleton, carried to a head."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..anatomy.analysis import Anatomy
from ..anatomy.face import EYEBALLS, MOUTH, Face, Part
from ..arrays import TINY, Bools, Floats, Ints, dot, norm, smoothstep, unit
from ..constraints.followers import Followers
from ..constraints.linings import Linings
from ..errors import FacewrightError
from ..frame import LANDMARK
from ..geometry.laplace import harmonic_fill
from ..head import Shapes
from ..steps import finish
from ..transfer.local_maps import LocalMaps
from ..wrap.correspondence import Correspondence
from .armature import ArmatureState, lineage
from .channels import LOCATION
from .influence_limit import limit_influences
from .posing import Poser, PoseSettings, useful_bones
from .reweighting import INFLUENCES, led_by, merged, nearest_kept
from .skeleton import JAW, Skeleton
from .skin import Skin, posed_shapes, totals

# Joints within this fraction of an eyeball's radius from its centre are meant to be at the centre.
_AT_CENTRE = 0.3
# Distances from the edges of lips and lids: a lining has their weights up to the second, and none beyond the first.
_MOUTH_LINING, _SOCKET_LINING = (22.0, 6.0), (7.0, 1.0)
_SMALLEST_WEIGHT = 4e-3
_TONGUE_NEIGHBOURS = 6


def upper_face(face: Face) -> Ints:
    """Skin that the head bone carries, with or without small bones under it, and the jaw does not."""
    above_nose = face.skin.vertices[:, 2] > face.landmarks[LANDMARK["nose_tip"], 2]
    return np.flatnonzero(above_nose & ~face.lining)


def key_bones(face: Face, skeleton: Skeleton) -> dict[str, int]:
    """The jaw's and the eyes' bones, by "jaw", "eye.L" and "eye.R", told by what they carry and not by their names."""
    below, found = lineage(skeleton.parents), {}
    chin = np.argsort(np.where(face.lining, np.inf, norm(face.skin.vertices - face.landmarks[LANDMARK["chin"]])))[:8]
    teeth = face.rows(Part.LOWER_TEETH)
    loads = {JAW: teeth if len(teeth) else chin, **{name: face.rows(part) for name, part in EYEBALLS.items()}}
    for name, rows in loads.items():
        own = totals(skeleton.weights[rows].T)
        carriers = np.flatnonzero(own @ below > 0.6 * len(rows))
        if len(rows) and carriers.any():
            found[name] = int(carriers[-1])
    return found


def placed_skeleton(
    match: Correspondence, skeleton: Skeleton, shapes: Shapes, influences: int = INFLUENCES
) -> Skeleton:
    """The source's skeleton on the target, with weights over the target's vertices. `shapes` are the source's keys."""
    keys = key_bones(match.source, skeleton)
    heads, tails, sizes = _joints(match, skeleton, keys)
    before, along = unit(skeleton.tails - skeleton.heads), unit(tails - heads)
    # The roll follows the bone's minimal rotation, so a pose means on the head what it means on the reference.
    lean = dot(skeleton.z_axes, along) / (1 + dot(before, along) + TINY)
    z_axes = skeleton.z_axes - lean[:, None] * (before + along)
    placed = Skeleton(skeleton.names, skeleton.parents, heads, tails, z_axes, _weights(match, skeleton, keys))
    examples = _expression_poses(match.source, skeleton, shapes)
    examples[..., LOCATION] *= sizes[:, None]
    skin = Skin(ArmatureState.at_rest(placed), match.target.vertices, placed.weights)
    on_jaw = led_by(skeleton.parents, keys.values())
    scaling = np.ones((len(sizes), 4, 4))
    scaling[:, :3, 3] = sizes[:, None]
    weights = limit_influences(skin, match.target.triangles, examples, influences, on_jaw)
    return replace(placed, weights=weights, poses={name: pose * scaling for name, pose in skeleton.poses.items()})


def _expression_poses(face: Face, skeleton: Skeleton, shapes: Shapes) -> Floats:
    """How a reference's bones make its keys, with the head held still."""
    skin = Skin(ArmatureState.at_rest(skeleton).locking(skeleton.parents < 0), face.vertices, skeleton.weights)
    if not shapes.names or not useful_bones(skin).any():
        return skin.rig.pose[None].copy()
    goal, settings = skin.goal(shapes.rows, shapes.deltas), PoseSettings(iterations=10)
    return finish(Poser(skin, goal, settings).solve(goal)).poses


def with_posed_keys(match: Correspondence, skeleton: Skeleton, shapes: Shapes, keys: Shapes) -> Shapes:
    """Keys that are poses of the source's skeleton, made again by the target's own.

    Blinks stay as they were transferred: the same turn of a lid does not close another eye.
    """
    names = [name for name in keys.names if name in skeleton.poses and not name.startswith("eyeBlink")]
    if not names:
        return keys
    placed = placed_skeleton(match, replace(skeleton, poses={name: skeleton.poses[name] for name in names}), shapes)
    posed, count = posed_shapes(placed, match.target.vertices), len(match.target.vertices)
    return Shapes.from_dense({name: (posed if name in names else keys).dense(name, count) for name in keys.names})


def on_head(anatomy: Anatomy, skeleton: Skeleton) -> Skeleton:
    """In world space and over the head's own vertices; those outside the face belong to the first bone."""
    weights = sparse.vstack([skeleton.weights, sparse.eye(1, len(skeleton.names))], "csr")[anatomy.rows]
    return replace(skeleton, weights=weights).transformed(np.linalg.inv(anatomy.to_face))


def only_bones(skeleton: Skeleton, kept: Bools) -> Skeleton:
    """Without the other bones, whose weights and children go to the nearest kept bone above them."""
    rows, places = np.flatnonzero(kept), np.r_[(np.cumsum(kept) - 1)[nearest_kept(skeleton.parents, kept)], -1]
    heads, tails, z_axes = (values[rows] for values in (skeleton.heads, skeleton.tails, skeleton.z_axes))
    names, weights = tuple(skeleton.names[row] for row in rows), merged(skeleton.weights, places[:-1], len(rows))
    return Skeleton(names, places[skeleton.parents[rows]], heads, tails, z_axes, weights)


def wanted_bones(skeleton: Skeleton, keys: dict[str, int], which: str) -> Bools:
    """`which` is "ALL", "EYES" or "EYES_JAW"."""
    asked = [*EYEBALLS, *[JAW] * (which == "EYES_JAW")]
    if which != "ALL" and (missing := [name for name in asked if name not in keys]):
        raise FacewrightError(
            f"The reference's skeleton has no bone that does the job of {missing[0]}: ask for all bones"
        )
    return np.isin(np.arange(len(skeleton.names)), [0, *(keys.get(name, 0) for name in asked)]) | (which == "ALL")


def _joints(match: Correspondence, skeleton: Skeleton, keys: dict[str, int]) -> tuple[Floats, Floats, Floats]:
    """Heads, tails, and how much larger the head is than the reference around each bone."""
    source, target, count = match.source, match.target, len(skeleton.names)
    joints, rows = np.r_[skeleton.heads, skeleton.tails], np.flatnonzero(~source.lining)
    # The kernel widens with a joint's depth under the skin, so one in the middle of the head stays between its sides.
    distances = cdist(joints, source.vertices[rows])
    nearest = distances.min(1, keepdims=True)
    kernel = np.exp(-(((distances - nearest) / (0.3 * nearest + 0.7)) ** 2)) * source.skin.areas[rows]
    kernel /= kernel.sum(1, keepdims=True)
    maps = LocalMaps(match).at(joints)
    placed = kernel @ match.wrapped[rows] + np.einsum("pij,pj->pi", maps, joints - kernel @ source.vertices[rows])

    tongue = _tongue_map(source, target)
    if tongue is not None:
        on_tongue = totals(skeleton.weights[source.rows(Part.TONGUE)].T)
        own = np.tile(on_tongue > 0.8 * totals(skeleton.weights.T), 2)
        inside = cdist(joints, joints[own]).min(1, initial=np.inf) < 0.1
        placed[inside] = joints[inside] * tongue[0] + tongue[1]
    for name in EYEBALLS:
        ours, theirs = source.balls.get(name), target.balls.get(name)
        if ours and theirs:
            central = norm(joints - ours.centre) < _AT_CENTRE * ours.radius
            central[keys.get(name, 0)] |= name in keys
            pivoted, size = np.flatnonzero(central[:count]), target.width(name) / source.width(name)
            placed[count + pivoted] = theirs.centre + size * (joints[count + pivoted] - joints[pivoted])
            placed[central] = theirs.centre
    return placed[:count], placed[count:], np.cbrt(np.abs(np.linalg.det(maps[count:])))


def _tongue_map(source: Face, target: Face) -> tuple[Floats, Floats] | None:
    """The scale and translation that take one tongue's bounding box to the other's."""
    ours, theirs = (face.vertices[face.rows(Part.TONGUE)] for face in (source, target))
    if not len(ours) or not len(theirs):
        return None
    factors = (np.ptp(theirs, axis=0) + 1) / (np.ptp(ours, axis=0) + 1)
    return factors, (theirs.min(0) + theirs.max(0) - factors * (ours.min(0) + ours.max(0))) / 2


def _weights(match: Correspondence, skeleton: Skeleton, keys: dict[str, int]) -> sparse.csr_matrix:
    source, face, jaw = match.source, match.target, keys.get(JAW, 0)
    used = np.union1d(np.flatnonzero(skeleton.weights.getnnz(0)), [0, *keys.values()])
    theirs, on_jaw = skeleton.weights[:, used].toarray(), lineage(skeleton.parents)[used, jaw] & (JAW in keys)
    # Until the end the root's column is empty: it gets what the others leave.
    theirs[:, 0] = 0
    outside = match.carry_outside(theirs * ~np.isin(used, [keys.get(name, 0) for name in EYEBALLS])).clip(0)
    lips = np.minimum(*face.edge_distances[MOUTH])
    lids = np.minimum(*(face.edge_distances[name].min(0) for name in EYEBALLS))
    soft = np.where(face.lining, np.maximum(smoothstep(*_MOUTH_LINING, lips), smoothstep(*_SOCKET_LINING, lids)), 1)
    filled = harmonic_fill(face.skin.laplacian, ~face.lining, outside) * soft[:, None]
    weights = np.zeros((len(face.vertices), len(used)), np.float32)
    jaw_total = Linings(face).jaw_weights(outside @ on_jaw)
    weights[: face.skin_count] = _with_jaw_total(filled, on_jaw, used == jaw, jaw_total)

    weights[face.rows(Part.UPPER_TEETH)] = 0
    weights[face.rows(Part.LOWER_TEETH, Part.TONGUE)] = used == jaw
    if tongue := _tongue_map(source, face):
        ours, rows = source.rows(Part.TONGUE), face.rows(Part.TONGUE)
        tree = cKDTree(source.vertices[ours] * tongue[0] + tongue[1])
        gaps, nearest = tree.query(face.vertices[rows], _TONGUE_NEIGHBOURS)
        kernel, around = 1 / (gaps**2 + 1), theirs[ours[nearest.clip(max=len(ours) - 1)]]
        weights[rows] = np.einsum("pk,pkb->pb", kernel / kernel.sum(1, keepdims=True), around)
    for name, part in EYEBALLS.items():
        weights[face.rows(part)] = used == keys.get(name, 0)
    Followers(face).copy(weights)

    weights[:, 0] = 0
    weights[:, 0] = 1 - weights.sum(1)
    weights *= weights > _SMALLEST_WEIGHT
    return merged(sparse.csr_matrix(weights / weights.sum(1, keepdims=True), dtype=float), used, len(skeleton.names))


def _with_jaw_total(weights: Floats, on_jaw: Bools, is_jaw: Bools, jaw_total: Floats) -> Floats:
    """Weights whose sum over the bones `on_jaw` is `jaw_total`: either side is scaled down, or the jaw topped up."""
    if not on_jaw.any():
        return weights
    lower, upper = weights @ on_jaw + TINY, weights @ ~on_jaw + TINY
    room = np.where(on_jaw, (jaw_total / lower)[:, None], ((1 - jaw_total) / upper)[:, None])
    return weights * room.clip(0, 1) + (jaw_total - lower).clip(0)[:, None] * is_jaw
