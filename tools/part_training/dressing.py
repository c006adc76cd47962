"""What grows on a face or is worn near it, and what artists hide inside a head."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from ...solver.anatomy.face import Part
from ...solver.arrays import Bools, Floats, norm, unit
from ...solver.frame import LANDMARK
from ...solver.geometry.raster import Grid
from ...solver.geometry.triangle_mesh import TriangleMesh
from ..landmark_training.random_props import Mesh, grid_mesh, lathe
from .items import CLEAR, DARK, FLESH, Colour, Item, chance, lump, strands, tube


class Dresser:
    """For the outer skin of one head, in the face frame."""

    def __init__(self, rng: Generator, skin: TriangleMesh, landmarks: Floats, stylised: bool) -> None:
        self._rng, self._skin, self._stylised = rng, skin, stylised
        self._lid, self._lips, self._corner, self._nose, self._chin = (
            landmarks[LANDMARK[name]] for name in ("lid_upper.L", "lip_upper", "mouth_corner.L", "nose_tip", "chin")
        )
        self._eye_bottom = landmarks[LANDMARK["lid_lower.L"], 2]
        self._front = skin.view(Grid.around(0, -40, 110, 150, 1.5))
        self._hair: Colour = (
            *(rng.uniform(0.05, 0.8) * rng.uniform(0.6, 1, 3)),
            rng.choice([1, rng.uniform(0.3, 0.8)]),
        )

    def on_skin(self, points: Floats, off: float) -> Floats:
        depths = self._front.depths_around(points.reshape(-1, 3)).min(0).reshape(points.shape[:-1])
        is_on = depths < points[..., 1] + 40
        return np.stack([points[..., 0], np.where(is_on, depths, points[..., 1] + 20) - off, points[..., 2]], -1)

    def dress(self) -> list[Item]:
        makers = (
            (self._brows, 0.7),
            (self._facial_hair, 0.08 if self._stylised else 0.35),
            (self._marks, 0.4),
            (self._scalp, 0.7),
            (self._glasses, 0.25),
            (self._clothes, 0.55),
            (self._scraps, 0.5 if self._stylised else 0.25),
        )
        return [item for make, often in makers if chance(self._rng, often) for item in make()]

    def _layer(self, region: Bools, off: float) -> list[Mesh]:
        skin = self._skin
        triangles = skin.triangles[region[skin.triangles].all(1)]
        return [(skin.vertices + off * skin.normals, triangles)] if len(triangles) else []

    def _rooted(self, region: Bools, most: int) -> tuple[Floats, Floats]:
        skin, areas = self._skin, self._skin.areas * region + 1e-12
        rows = self._rng.choice(len(skin), self._rng.integers(2, most) * region.any(), p=areas / areas.sum())
        return skin.vertices[rows], skin.normals[rows]

    def _brows(self) -> list[Item]:
        rng, t = self._rng, np.linspace(0, 1, 9)
        x = np.interp(t, [0, 1], [rng.uniform(6, 20), rng.uniform(44, 58)])
        z = (
            self._lid[2]
            + rng.uniform(5, 19)
            + rng.uniform(1, 6) * (np.sin(2.7 * t) - 0.6)
            + rng.normal(0, 4) * (t - 0.5)
        )
        spine, half = np.c_[x, 0 * x, z], rng.uniform(0.7, 5) * (1 - rng.uniform(0, 0.8) * t**2)
        off, style = rng.choice([0.4, 1, rng.uniform(1, 6)]), rng.choice(["card", "card", "wide", "solid", "hairs"])
        if style == "solid":
            meshes = [tube(self.on_skin(spine, off / 2), half + 0.5)]
        elif style == "hairs":
            rows = rng.integers(9, size=rng.integers(6, 26))
            roots = self.on_skin(spine[rows] + rng.normal(0, 1.5, (len(rows), 3)), off / 2)
            ends = self.on_skin(roots + rng.normal([5, 0, 2], 1.5, roots.shape), off / 2 + rng.uniform(0.5, 2.5))
            meshes = strands(rng, roots, ends - roots, np.zeros(3), rng.choice([0.1, 0.6, 1.5]))
        else:
            half = half + (style == "wide") * rng.uniform(3, 9)
            meshes = [
                grid_mesh(self.on_skin(spine + np.multiply.outer([-0.6, 0.3, 1.2], half)[..., None] * [0, 0, 1], off))
            ]
        brow = Item.of(f"brow {style}", meshes, Part.BROWS, (*self._hair[:3], 0.2) if style == "wide" else self._hair)
        return [brow, brow.mirrored()]

    def _facial_hair(self) -> list[Item]:
        rng, (x, y, z), lips, chin = self._rng, self._skin.vertices.T, self._lips, self._chin
        clear = np.hypot(x / (self._corner[0] + 3), (z - lips[2]) / 7) > 1
        regions = {
            "beard": (z < lips[2] + rng.uniform(-12, 22) + 0.25 * (y - lips[1]))
            & (z > chin[2] - 15)
            & (y < rng.uniform(35, 80)),
            "goatee": (z < lips[2])
            & (z > chin[2] - rng.uniform(-15, 10))
            & (np.abs(x) < rng.uniform(8, 24))
            & (y < chin[1] + 25),
            "moustache": (z > lips[2])
            & (z < (lips[2] + self._nose[2]) / 2 + 2)
            & (np.abs(x) < self._corner[0] + 6)
            & (y < self._corner[1] + 12),
        }
        items = []
        for name in rng.choice(list(regions), rng.integers(1, 3), replace=False):
            region = (
                regions[name]
                & clear
                & (z < 0.55 * lips[2])
                & ((z < lips[2] + 14) | (np.abs(x) > 35) | (name == "moustache"))
            )
            if name != "beard" and chance(rng, 0.3):
                meshes = [self._tuft(name == "goatee")]
            elif chance(rng, 0.45):
                meshes = self._layer(region, rng.uniform(0.4, 7))
            else:
                (roots, normals), length = self._rooted(region, 36), rng.uniform(4, 18 if name == "moustache" else 45)
                ways = length * (rng.uniform(0.2, 0.6) * normals + [0, 0, -0.4])
                roots = roots + normals * rng.uniform(0, rng.choice([0.5, 6]), (len(roots), 1))
                meshes = strands(rng, roots, ways, length * np.array([0, 0, -0.5]), rng.choice([0.15, 1.5, 4]))
            items += [Item.of(name, meshes, Part.FACIAL_HAIR, self._hair)] if meshes else []
        return items

    def _tuft(self, on_chin: bool) -> Mesh:
        """A sculpted goatee or moustache, closed or open towards the skin."""
        rng, lips = self._rng, self._lips
        z = lips[2] + rng.uniform(0.35, 1) * (self._chin[2] - lips[2]) if on_chin else lips[2] + rng.uniform(5, 9)
        size = rng.uniform([4, 2, 5], [15, 8, 14]) if on_chin else rng.uniform([14, 2, 2], [32, 6, 5])
        points, triangles = lump(np.zeros(3), size, 5)
        triangles = triangles[(points[triangles, 1].min(1) < 0) | chance(rng, 0.5)]
        return self.on_skin(points * [1, 0, 1] + [0, lips[1], z], 0) + points * [0, 1, 0], triangles

    def _card(self, centre: Floats, half: Floats, off: float) -> Mesh:
        u, v = np.meshgrid(np.linspace(-1, 1, 5), np.linspace(-1, 1, 4))
        return grid_mesh(self.on_skin(centre + np.stack([half[0] * u, 0 * u, half[1] * v], -1), off))

    def _marks(self) -> list[Item]:
        """Things that lie on the skin and move with it."""
        rng, (_, y, z) = self._rng, self._skin.vertices.T
        kind = rng.choice(
            ["blush", "blush", "stud", "nose", "shade"] if self._stylised else ["blush", "stud", "stud", "nose"]
        )
        if kind == "blush":
            centre = np.array([rng.uniform(28, 40), 0, self._eye_bottom - rng.uniform(7, 18)])
            card = self._card(centre, rng.uniform([1, 2], [17, 12]), rng.uniform(0.2, 1.5))
            blush = Item.of("blush", [card], Part.FOLLOWER, (*FLESH[:3], rng.uniform(0.1, 0.6)))
            return [blush, blush.mirrored()]
        if kind == "stud":
            off_lips = (np.abs(z - self._lips[2]) > 7) | (np.abs(self._skin.vertices[:, 0]) > self._corner[0])
            roots = self._rooted((y < 8) & (z < 50) & (z > self._chin[2]) & (np.abs(z) > 14) & off_lips, 6)[0]
            meshes = [lump(root, rng.uniform(1, 4.5, 3)) for root in roots]
        elif kind == "nose":
            meshes = [lump(self._nose + [0, 1, 0], rng.uniform(3, 12) * rng.uniform(0.1, 1.2, 3))]
        else:
            meshes = [self._card(np.array([0, 0, 10.0]), rng.uniform([45, 20], [58, 38]), rng.uniform(0.5, 2))]
        return [Item.of(kind, meshes, Part.FOLLOWER, CLEAR if kind == "shade" else DARK)] if meshes else []

    def _scalp(self) -> list[Item]:
        rng, (x, y, z) = self._rng, self._skin.vertices.T
        hairline = self._lid[2] + rng.uniform(30, 65) - np.interp(y, [10, 45, 100], [0, rng.uniform(20, 70), 110])
        meshes = self._layer(z > hairline, rng.uniform(0.5, 16)) if chance(rng, 0.7) else []
        brow = self._lid[2] + 28
        for often, region, length, width in (
            (0.7, (z > brow) & (y < 35), (25, 85), (2, 13)),
            (0.6, (z > 0) & (np.abs(x) > 50) & (y > 12) & (y < 90), (25, 190), (2, 14)),
            (0.3, (z > hairline) & (y < 70), (8, 30), (0.2, 5)),
        ):
            roots, normals = self._rooted(region & chance(rng, often), 22)
            fall = rng.uniform(*length) * rng.normal([0, 0, -1], [0.2, 0.08, 0.15], (len(roots), 3))
            lift = unit(normals * [1, 1, 0]) * rng.uniform(2, 22)
            # Strands are often cut into lengths, so that a piece may start anywhere along one.
            start = rng.uniform(0, 0.6, (len(roots), 1)) * chance(rng, 0.3)
            meshes += strands(
                rng,
                roots + (0.3 + start) * lift + start * fall,
                lift + 0.4 * fall,
                0.6 * fall - 0.5 * lift,
                rng.uniform(*width),
            )
        return [Item.of("hair", meshes, Part.STILL, self._hair)] if meshes else []

    def _glasses(self) -> list[Item]:
        rng, angles = self._rng, np.linspace(0, 2 * np.pi, 17)
        half = np.array([rng.uniform(19, 29), max(rng.uniform(9, 24), 0.7 * self._lid[2])])
        centre, wrap = np.array([33, self._lid[1] - rng.uniform(7, 20), rng.normal(-3, 4)]), rng.uniform(0, 0.35)
        disc, triangles = lathe(np.array([0, 0.6, 1]), rng.uniform(0, 3) * np.array([-1, -0.6, 0]), 16)
        lens = centre + disc * [half[0], 1, half[1]] + wrap * half[0] * disc[:, :1] * [0, 1, 0]
        rim, thick = lens[-len(angles) :], rng.uniform(0.5, 2.5)
        bridge = np.linspace(rim[7], rim[7] * [0, 1, 1], 3)
        arm = np.array([rim[1], [max(70, rim[1, 0] + 6), 15, rim[1, 2]], [78, 95, 0]])
        frame = [tube(spine, np.full(len(spine), thick)) for spine in (rim, bridge, arm)[rng.choice([0, 0, 1]) :]]
        if chance(rng, 0.3):
            # A low-poly frame is a flat bar across the face, and a flat strip back to each ear.
            top = np.array([0, centre[1], centre[2] + rng.uniform(0.2, 1) * half[1]])
            lines = np.linspace(top - [74, 0, 0], top + [74, 0, 0], 9), np.linspace(top + [74, 0, 0], arm[2], 3)
            frame = [grid_mesh(np.array([line, line + [0, 0, 2 * thick]])) for line in lines]
        elif chance(rng, 0.5):
            frame.append(lump(self.on_skin(np.array([9.0, 0, -6]), 1.5), [1, 2, 4]))
        items = [Item.of("spectacles", frame, Part.STILL, DARK)]
        items += [Item.of("lens", [(lens, triangles)], Part.STILL, CLEAR)] * chance(rng, 0.75)
        return items + [item.mirrored() for item in items]

    def _clothes(self) -> list[Item]:
        rng, (x, y, z), chin = self._rng, self._skin.vertices.T, self._chin
        collar = (z < chin[2] - rng.uniform(5, 45) + 0.25 * (y - 40).clip(0)) & (y > chin[1] + 18)
        meshes = self._layer(collar, rng.uniform(1, 18)) if chance(rng, 0.7) else []
        if chance(rng, 0.25):
            opening = np.hypot(x / rng.uniform(60, 110), (z + 35) / rng.uniform(62, 95)) < 1
            meshes += self._layer((~opening | (y > 50)) & (z > rng.uniform(-220, -70)), rng.uniform(3, 25))
        for region in (collar & (y < 70), (np.abs(x) > 55) & (y > 45) & (y < 95) & (z < 20) & (z > chin[2] + 20)):
            roots, normals = self._rooted(region & chance(rng, 0.5), 7)
            meshes += [lump(root, rng.uniform(1, 9, 3)) for root in roots + normals * rng.uniform(0, 12)]
        colour = (*rng.uniform(0, 1, 3), 1.0)
        return [Item.of("clothes", meshes, Part.STILL, colour)] if meshes else []

    def _scraps(self) -> list[Item]:
        """Cards behind the cheeks for a blush or tears, and odds and ends in the skull and the neck."""
        rng, meshes = self._rng, []
        if chance(rng, 0.6 if self._stylised else 0.2):
            centre = np.array([rng.uniform(26, 38), 0, self._eye_bottom - rng.uniform(6, 14)])
            points, triangles = self._card(centre, rng.uniform([2, 3], [16, 11]), -rng.uniform(3, 20))
            meshes += [(points * [side, 1, 1], triangles) for side in (1, -1)]
        mouth, reach = (
            self._lips + [0, 30, -3],
            self._corner[0] * np.array([1.7, 2.4, 1.2]) + [0, self._corner[1] - self._lips[1], 0],
        )
        for centre in rng.uniform([-30, 15, self._chin[2]], [30, 95, 40], (rng.integers(1, 9), 3)):
            if norm((centre - mouth) / reach) > 1 and norm(np.abs(centre) - [31, 14, 0]) > 26:
                points, triangles = lump(
                    np.zeros(3), rng.uniform(1, 10) * rng.uniform(0.05, 1.3, 3), 3, rng.uniform(0.3, 1)
                )
                meshes.append((centre + Rotation.from_rotvec(rng.normal(0, 1, 3)).apply(points), triangles))
        return [Item.of("scraps", meshes, Part.STILL, (*rng.uniform(0, 1, 3), 1.0))] if meshes else []
