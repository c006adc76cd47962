"""Teeth, gums, palates and tongues, loose or joined in every way. Lengths are on a mouth of typical width."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ...solver.anatomy.face import Face, Part
from ...solver.arrays import Floats, smoothstep, unit
from ...solver.geometry.triangle_mesh import TriangleMesh
from ..landmark_training.random_props import Mesh, grid_mesh
from .items import FLESH, WHITE, Item, bridged, chance, lump, merged


@dataclass(frozen=True)
class Arch:
    """The line of one jaw's biting edges."""

    front: Floats
    half_width: float
    depth: float
    slope: float
    curl: float
    pointedness: float
    crown: float  # the teeth's height
    lean: float  # how far back they run for each millimetre towards their roots
    sign: int  # 1 for the upper jaw

    @property
    def part(self) -> Part:
        return Part.UPPER_TEETH if self.sign > 0 else Part.LOWER_TEETH

    def at(self, along: Floats, inwards: float = 0, rootwards: float = 0) -> Floats:
        """`along` runs from -1 to 1; `inwards` from 0 on the arch to 1 on the centre line."""
        back = np.abs(along) ** self.pointedness
        x = self.half_width * np.sin(np.pi / 2 * along) * (1 - inwards)
        y = self.depth * (back + inwards * 0.55 * (1 - back)) + self.lean * rootwards * (1 - back)
        rise = self.slope * y + self.curl * (y / self.depth) ** 2
        return self.front + np.c_[x, y, rise + self.sign * rootwards * (1 - 0.25 * back)]

    def swept(self, profile: list[tuple[float, float]], columns: int) -> Mesh:
        return grid_mesh(np.array([self.at(np.linspace(-1, 1, columns), *point) for point in profile]))


def random_mouth(rng: Generator, face: Face, simple: bool) -> list[Item]:
    """`simple` mouths are those of anime and low-poly heads: bands of teeth close behind the lips."""
    lips, columns = face.edges("mouth")[:, 16].mean(0), 2 * int(rng.integers(4, 13)) + 1
    if chance(rng, 0.03):
        return [_strip(rng, lips, columns)]
    is_odd = chance(rng, 0.25)
    upper, lower = _arches(rng, lips, simple, is_odd)
    style = rng.choice(
        ["band", "solid", "single", "few"], p=[0.45, 0.28, 0.05, 0.22] if simple else [0.2, 0.3, 0.45, 0.05]
    )
    style = "single" if is_odd and chance(rng, 0.4) else style
    gums = "none" if chance(rng, 0.85 if simple else 0.2) else rng.choice(["ridge", "plate", "block"])
    fused, seed = chance(rng, 0.6 if style in ("band", "solid") else 0.4), int(rng.integers(1 << 30))
    tongue = _tongue(rng, face, lower, simple)
    jaws, reach = [], 3 if style in ("band", "solid") else np.inf
    for arch in (upper, lower):
        teeth = _teeth(np.random.default_rng(seed), arch, style, columns, fused)
        flesh = [] if gums == "none" else [_gum(rng, arch, gums if chance(rng, 0.8) else "ridge", columns)]
        jaws.append([bridged(flesh[0], teeth, reach)] if flesh and fused else [*flesh, teeth])
    if gums == "plate" and chance(rng, 0.5):
        jaws[1][0], tongue = _floor_with_tongue(rng, lower, columns), []
        jaws[1] = (
            [bridged(jaws[1][0], _teeth(np.random.default_rng(seed), lower, style, columns, fused), reach)]
            if fused
            else jaws[1]
        )
    elif gums != "none" and tongue and chance(rng, 0.25):
        jaws[1][0], tongue = bridged(jaws[1][0], tongue[0]), []
    if gums in ("plate", "block") and chance(rng, 0.4):
        is_ring = chance(rng, 0.5)
        jaws[0][0] = bridged(jaws[0][0], _throat(rng, upper, lower, is_ring))
        if is_ring:
            jaws[0][0] = (
                bridged(jaws[1].pop(0), jaws[0][0], 0.5) if chance(rng, 0.2) else _hinged(jaws[0][0], jaws[1].pop(0))
            )
    elif len(jaws[0]) == len(jaws[1]) == 1 and style != "single" and style != "few" and chance(rng, 0.12):
        jaws = [[_hinged(jaws[0][0], jaws[1][0])], []]
    elif not is_odd and chance(rng, 0.35 if style == "few" or simple else 0.03):
        jaws[int(chance(rng, 0.8))] = []
    return [*jaws[0], *jaws[1], *tongue]


def fangs(rng: Generator, lips: Floats) -> Item:
    """A cartoon's only teeth: a pair that starts behind one lip of `lips` (2, points, 3), and shows past its edge."""
    sign, offset, size = rng.choice([1, 1, 1, -1]), rng.integers(2, 11), rng.uniform([1.2, 0.8, 2.5], [4, 2.5, 7])
    places = lips[int(sign < 0), [16 - offset, 16 + offset]] + [0, size[1] + rng.uniform(0, 5), 0]
    places[:, 2] -= sign * size[2] * rng.uniform(-0.3, 0.7)
    meshes = [lump(place, size, 4, rng.uniform(0.3, 1)) for place in places]
    return Item.of("fangs", meshes, Part.UPPER_TEETH if sign > 0 else Part.LOWER_TEETH, WHITE)


def loose_bag(bag: TriangleMesh, lips: Floats) -> Item:
    """A lining that is not joined to the lips has to ride the jaws."""
    item = Item.of("bag", [(0.9 * bag.vertices + 0.1 * bag.vertices.mean(0), bag.triangles)], Part.UPPER_TEETH, FLESH)
    item.parts[item.vertices[:, 2] < lips[2]] = Part.LOWER_TEETH
    return item


def _arches(rng: Generator, lips: Floats, simple: bool, is_odd: bool) -> tuple[Arch, Arch]:
    """An odd bite lies well off the line of the lips, or slopes or curves steeply."""
    front = lips + [0, rng.uniform(1, 8) if simple else rng.uniform(3, 15), rng.normal(-0.5, 2.2)]
    half_width = rng.uniform(19, 34)
    depth = half_width * (rng.uniform(0.7, 1.5) if simple else rng.uniform(1.1, 2.1))
    slope, curl, crown = rng.normal(0.03, 0.1), rng.normal(0, 3), rng.uniform(5, 14 if simple else 12)
    if is_odd and chance(rng, 0.5):
        front[2] += rng.uniform(-11, 6)
    elif is_odd:
        slope = rng.uniform(-1.4, 0.3)
        curl = -slope * depth * rng.uniform(np.clip(-slope - 0.3, 0, 0.85), 1.3)
        front[2] += rng.uniform(-3, 3)
    gap = rng.uniform(-3.5, 1) if chance(rng, 0.65) else rng.uniform(0, 9)
    upper = Arch(front + [0, 0, gap / 2], half_width, depth, slope, curl, rng.uniform(1.6, 2.8), crown, 0, 1)
    lower = replace(
        upper,
        front=front + [0, rng.uniform(-0.5, 4) + max(-gap, 0) / 3, -gap / 2],
        half_width=half_width * rng.uniform(0.86, 1),
        depth=depth * rng.uniform(0.88, 1.05),
        crown=crown * rng.uniform(0.75, 1.05),
        sign=-1,
    )
    upper = replace(upper, front=upper.front - [0, 0, rng.uniform(0, 5) * chance(rng, 0.15)])  # buck teeth
    leans = rng.normal([0, 0.3], 0.3) if simple else rng.normal(0.1, 0.13, 2)
    return replace(upper, lean=leans[0]), replace(lower, lean=leans[1])


def _strip(rng: Generator, lips: Floats, columns: int) -> Item:
    """A low-poly mouth drawn from the side and extruded: upper teeth, palate, throat, tongue, floor, lower teeth."""
    top, back, tip = rng.uniform(10, 24), rng.uniform(45, 80), rng.uniform(-5, 8)
    upper = [(9, top), (9, top - rng.uniform(7, 11)), (back / 2, top - 2), (back, top / 2)]
    tongue = [(back, min(tip, 0)), (19, tip), (19, tip - 3)]
    lower = [(0.75 * back, min(tip, 0) - 7), (11, min(tip, 0) - 4), (11, min(tip, 0) - rng.uniform(9, 14))]
    profile, across = rng.normal(upper + tongue + lower, 1), np.linspace(-1, 1, columns)[:, None]
    rows = [
        lips + [0, y, z] + across * [21, 0, 0] + across**2 * [0, (back - y) / 5, 0] * (top > 17) for y, z in profile
    ]
    item = Item.of("strip", [grid_mesh(np.array(rows))], Part.LOWER_TEETH, FLESH)
    item.parts[: len(upper + tongue) * columns] = Part.TONGUE
    item.parts[: len(upper) * columns] = Part.UPPER_TEETH
    return item


def _teeth(rng: Generator, arch: Arch, style: str, columns: int, rootless: bool) -> Item:
    high, thick, fill = arch.crown, rng.uniform(0.06, 0.25), rng.choice([1, 1, rng.uniform(0.55, 1)])
    if style == "band":
        meshes = [arch.swept([(0, high), (-0.02, high / 2), (0.01, 0)], columns)]
    elif style == "solid":
        profile = [(0, high), (-0.02, high / 2), (0.02, 0), (thick * rng.uniform(0.4, 1), 0), (thick, high)]
        meshes = [arch.swept(profile + profile[:1] * chance(rng, 0.4), columns)]
    else:
        count, rings, squareness = int(rng.integers(5, 9)), int(rng.integers(3, 5)), rng.uniform(0.4, 0.9)
        ends = np.linspace(0, 1, count + 1) ** 0.85
        chosen = range(count) if style == "single" else rng.choice(3, rng.integers(1, 3), replace=False)
        root, is_open, meshes = rng.choice([1, 1.2, 1.9]), rootless or chance(rng, 0.4), []
        for index in chosen:
            start, end = arch.at(ends[index : index + 2], 0.05, root * high / 2)
            points, triangles = lump(np.zeros(3), 1, rings, squareness)
            across = fill * (end - start) / 2
            axes = [across, [0, -arch.sign * arch.lean * high / 2, -root * high / 2], unit(np.cross([0, 0, 1], across))]
            triangles = triangles[(arch.sign * points[triangles, 1]).max(1) > -0.6] if is_open else triangles
            points = (start + end) / 2 + points * [1, 1, 1.5 + 3.5 * index / count] @ np.array(axes)
            meshes += [(points * [side, 1, 1], triangles) for side in (1, -1)]
    return Item.of("teeth", meshes, arch.part, WHITE)


def _gum(rng: Generator, arch: Arch, kind: str, columns: int) -> Item:
    edge, high = arch.crown * rng.uniform(0.6, 1), arch.crown + rng.uniform(3, 12)
    vault = rng.uniform(arch.crown, high + (10 if arch.sign > 0 else 3))
    profile = [(rng.uniform(-0.08, 0.1), high), (-0.04, (edge + high) / 2), (0, edge), (0.2, edge)]
    if kind == "ridge":
        profile = (profile + [(0.28, high), profile[0]])[: rng.choice([3, 5, 6])]
    else:
        profile += [(0.32, (edge + 2 * vault) / 3), (0.6, vault), (1, vault + 1)]
        profile = [(1, max(high, vault + 2)), (0.5, max(high, vault + 2))] * (kind == "block") + profile
    longer = replace(arch, depth=arch.depth * rng.uniform(1, 1.35))
    return Item.of("gum", [longer.swept(profile, columns)], arch.part, FLESH)


def _floor_with_tongue(rng: Generator, arch: Arch, columns: int) -> Item:
    """One sheet that runs over the gum, down to the floor, and out and over a tongue."""
    floor, edge, top = arch.crown + rng.uniform(2, 10), rng.uniform(0, 5), rng.uniform(-9, 1)
    gum = [(0, floor + 1), (-0.03, arch.crown), (0.1, 0.8 * arch.crown), (0.2, floor - 2), (0.45, floor)]
    under, tip = rng.uniform(0.5, 0.85), rng.uniform(0.15, 0.35)
    tongue = [(under, floor - 2), (under - 0.15, (floor + edge) / 2), (tip, edge + 2), (tip, edge - 1)]
    tongue += [(tip + 0.15, (edge + top) / 2 - 1), (0.7, top), (1, top)]
    longer = replace(arch, depth=arch.depth * rng.uniform(1, 1.4))
    item = Item.of("floor and tongue", [longer.swept(gum + tongue, columns)], arch.part, FLESH)
    item.parts[len(gum) * columns :] = Part.TONGUE
    return item


def _throat(rng: Generator, upper: Arch, lower: Arch, is_ring: bool) -> Item:
    """A curtain that hangs from the palate. Unless it meets the lower jaw's gum, all of it stays with the skull."""
    angles, drop = np.linspace(-1, 1, 9) * rng.uniform(1.2, 1.9), rng.uniform(12, 32)
    end, back = upper.at(np.ones(1))[0], rng.uniform(5, 30)
    ring = np.c_[upper.half_width * np.sin(angles), end[1] + 6 + back * np.cos(angles), np.full(9, end[2])]
    heights = np.linspace(upper.crown + rng.uniform(2, 12), -lower.crown if is_ring else -drop, 6)
    item = Item.of("throat", [grid_mesh(ring + heights[:, None, None] * [0, 0, 1])], upper.part, FLESH)
    item.parts[np.repeat(is_ring & (heights < 0), 9)] = lower.part
    return item


def _hinged(upper: Item, lower: Item) -> Item:
    """Joined behind the last teeth."""
    both, strips = merged([upper, lower]), []
    for side in (1, -1):
        ours, theirs = (
            np.argsort(-item.vertices @ [side, 0.7, toward], kind="stable")[:2]
            for item, toward in ((upper, -0.7), (lower, 0.7))
        )
        theirs = theirs + len(upper.vertices)
        strips += [[*ours, theirs[0]], [*theirs, ours[1]]]
    return replace(both, triangles=np.r_[both.triangles, strips])


def _tongue(rng: Generator, face: Face, arch: Arch, simple: bool) -> list[Item]:
    if chance(rng, 0.12):
        return []
    tip = arch.front + [0, rng.uniform(2, 16), rng.uniform(-9, 7 if simple else 2)]
    size = np.array([arch.half_width * rng.uniform(0.5, 0.9), rng.uniform(11, 36), rng.uniform(2, 9)])
    if chance(rng, 0.15):
        own = face.mesh_of(Part.TONGUE)[1]
        points = (own.vertices - own.vertices[own.vertices[:, 1].argmin()]) * rng.uniform(0.7, 1.1, 3)
        return [Item.of("tongue", [(tip + points, own.triangles)], Part.TONGUE, FLESH)]
    points, triangles = lump(np.zeros(3), 1, int(rng.integers(4, 10)), rng.uniform(0.6, 1))
    if chance(rng, 0.5):
        triangles = triangles[points[triangles, 1].min(1) < 0.6]
    if chance(rng, 0.3):
        triangles = triangles[(points[triangles, 2].max(1) > -0.1) | (points[triangles, 1].min(1) < -0.6)]
    along = (points[:, 1] + 1) / 2
    points = (points + [0, 1, 0]) * size
    points[:, 2] += rng.uniform(0, 9) * np.sin(2.4 * along) - rng.uniform(0, 20) * smoothstep(0.5, 1.2, along)
    points[:, 2] += arch.slope * points[:, 1]
    return [Item.of("tongue", [(tip + points, triangles)], Part.TONGUE, FLESH)]
