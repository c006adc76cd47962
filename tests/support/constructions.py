"""The sample head as published heads are built. Each function changes `sample_meshes()` in place; lengths in mm."""

import numpy as np

from facewright.solver.anatomy.face import MOUTH
from facewright.solver.arrays import norm, smoothstep, transformed, unit
from facewright.solver.geometry.mesh import border_edges, submesh
from facewright.solver.geometry.proximity import ProximityQuery
from facewright.tools.landmark_training.random_props import ball
from support import hard_heads
from support.hard_heads import EYES, LIPS, MM, SKIN, grid, joined, warp_all
from support.heads import sample_anatomy


def edges(opening):
    """The sample's upper and lower edge, in world millimetres."""
    anatomy = sample_anatomy()
    return transformed(np.linalg.inv(anatomy.to_face), anatomy.face.edges(opening)) / MM


def take(mesh, chosen):
    """The chosen triangles, with vertices of their own."""
    rows, triangles = submesh(mesh[1][chosen], np.ones(len(mesh[0]), bool))
    return mesh[0][rows], triangles


def split(meshes, chosen):
    """Cut the skin along the border of the triangles whose centres are `chosen`, as an exporter does at a UV seam."""
    inside = chosen(meshes["Head"][0][meshes["Head"][1]].mean(1) / MM)
    meshes["Head"] = joined([take(meshes["Head"], ~inside), take(meshes["Head"], inside)])


def tube(ring, count):
    """Quads through `count` copies of a loop of edges, wound to continue the surface that the loop borders."""
    size = ring.max() + 1
    return np.concatenate([np.c_[ring[:, ::-1], ring + size] + row * size for row in range(count - 1)])


def cracked(meshes, landmarks, height, finer=False):
    """The skin above `height` is an object of its own, 0.3 mm higher, and perhaps divided more finely."""
    above = meshes["Head"][0][meshes["Head"][1], 2].mean(1) / MM > height
    meshes["Head"], (vertices, triangles) = take(meshes["Head"], ~above), take(meshes["Head"], above)
    if finer:
        a, b, c = vertices[triangles].swapaxes(0, 1)
        ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
        vertices = np.stack([a, ab, ca, b, bc, ab, c, ca, bc, ab, bc, ca], 1).reshape(-1, 3)
        triangles = np.arange(len(vertices)).reshape(-1, 3)
    meshes["Forehead"] = vertices + [0, 0, 0.3 * MM], triangles


def eyes_on_the_rims(meshes, landmarks, bulge=3.0):
    """Each eye is a dome whose border has the very positions of the hole in the skin."""
    hard_heads.eye_holes(meshes, landmarks)
    triangles, domes = meshes["Head"][1], []
    for eye in EYES:
        rim = border_edges(triangles)
        loop, ring = np.unique(rim[norm(SKIN[rim[:, 0]] - eye) < 22], return_inverse=True)
        ring, middle, shares = ring.reshape(-1, 2), SKIN[loop].mean(0), np.linspace(1, 0.001, 7)
        rings = [middle + share * (SKIN[loop] - middle) - [0, bulge * (1 - share**2), 0] for share in shares]
        quads = tube(ring, len(rings))
        domes.append((MM * np.concatenate(rings), quads))
    meshes["Eyes"] = joined(domes)


def bag_on_the_slit(meshes, landmarks):
    """The lips coincide, and so does the mouth of a bag behind them: four borders on one line."""
    count = len(SKIN)
    hard_heads.lips_coincident(meshes, landmarks)
    vertices, triangles = meshes["Head"]
    rim = border_edges(triangles)
    loop, ring = np.unique(rim[norm(vertices[rim[:, 0]] / MM - LIPS) < 40], return_inverse=True)
    ring, side = ring.reshape(-1, 2), np.select([loop < count, loop < count + 19], [0, 1], -1)
    lips = vertices[loop] / MM
    rings = [lips + np.c_[0 * side, back + 0 * side, high * side] for back, high in ((0, 0), (2, 8), (25, 20), (60, 1))]
    quads = tube(ring, len(rings))
    meshes["Bag"] = MM * np.concatenate(rings), quads


def shallow_open_mouth(meshes, landmarks):
    """An empty bag whose back wall, 25 mm behind the lips, shows between them."""
    hard_heads.move_lips(meshes, landmarks, 12)
    hard_heads.no_mouth_lining(meshes, landmarks)
    del meshes["Teeth"], meshes["Tongue"]
    vertices, triangles = meshes["Head"]
    rim = border_edges(triangles)
    loop, ring = np.unique(rim[norm(SKIN[rim[:, 0]] - LIPS) < 35], return_inverse=True)
    lips, back = vertices[loop] / MM, LIPS + [0, 25, 0]
    rings = [
        back + (lips - back) * [size, deep, size] for size, deep in ((1, 1), (1, 0.6), (0.8, 0.1), (0.4, 0), (0.01, 0))
    ]
    meshes["Bag"] = MM * np.concatenate(rings), tube(ring.reshape(-1, 2), len(rings))


def watertight_with_seam(meshes, landmarks, above):
    """A sealed head with nothing inside, and a UV seam that crosses it this far above the lips."""
    hard_heads.fused_lips(meshes, landmarks)
    del meshes["Teeth"], meshes["Tongue"]
    line = edges(MOUTH).mean(0)
    split(meshes, lambda centres: centres[:, 2] > np.interp(centres[:, 0], line[:, 0], line[:, 2]) + above)


def teeth_with_a_throat(meshes, landmarks):
    """The upper teeth are joined to a palate, from which a throat hangs 30 mm below the lips."""
    angle = np.linspace(-1.5, 1.5, 17)
    arch = LIPS + np.c_[26 * np.sin(angle), 8 + 42 * (1 - np.cos(angle)), 0 * angle]
    throat = LIPS + np.c_[26 * np.sin(angle), 58 + 22 * np.cos(angle), 0 * angle]
    upper = [
        arch - [0, 0, 1],
        arch + [0, 0, 12],
        (arch + throat) / 2 + [0, 0, 22],
        throat + [0, 0, 16],
        throat - [0, 0, 30],
    ]
    meshes["Teeth"], meshes["Lower"] = grid(np.array(upper)), grid(np.array([arch + [0, 2, z] for z in (-1, -12)]))


def lower_gum(meshes, landmarks):
    """A tray under the tongue that is a piece of its own, and as solid along the centre line as a tongue is."""
    angle = np.linspace(-1.5, 1.5, 17)
    arch = np.c_[25 * np.sin(angle), 11 + 45 * (1 - np.cos(angle)), 0 * angle]
    middle = np.c_[0 * angle, (arch[:, 1] + 65) / 2, 0 * angle]
    rows = [
        arch + share * (middle - arch) + [0, 0, z] for share, z in ((0, -18), (0, -9), (0.2, -9), (0.3, -17), (1, -18))
    ]
    meshes["Gum"] = grid(LIPS + np.array(rows))


def tongue_on_the_floor(meshes, landmarks):
    """One sheet runs over the lower teeth, along the floor, forwards under the tongue, round its tip and back."""
    angle = np.linspace(-1.5, 1.5, 17)
    arch = np.c_[25 * np.sin(angle), 11 + 45 * (1 - np.cos(angle)), 0 * angle]
    middle = np.c_[0 * angle, (arch[:, 1] + 75) / 2, 0 * angle]
    teeth, floor = [(0, -16), (0, -1), (0.1, -1)], [(0.15, -16), (0.45, -18), (0.75, -17)]
    tongue = [(0.5, -13), (0.3, -10), (0.22, -6), (0.35, -1), (0.7, 3), (1, 4)]
    rows = [arch + share * (middle - arch) + [0, 0, z] for share, z in teeth + floor + tongue]
    meshes["Tongue"], meshes["Teeth"] = grid(LIPS + np.array(rows)), grid(LIPS + arch + [[[0, -2, 0]], [[0, -2, 11]]])


def scraps(meshes, landmarks):
    points, triangles = ball(4)
    places = [[0, 60, 38], [18, 45, 30], [-15, 50, -48], [0, 30, -42]]
    meshes["Scraps"] = joined([(MM * (LIPS + place + points * [7, 5, 2]), triangles) for place in places])


def floating_brows(meshes, landmarks):
    meshes["Brows"][0][:, 1] -= 4 * MM


def single_lashes(meshes, landmarks):
    """Forty hairs on each upper lid, which curl back towards it."""
    surface, hairs, t = ProximityQuery(SKIN, meshes["Head"][1]), [], np.linspace(0, 1, 4)[:, None]
    for opening in ("eye.L", "eye.R"):
        lid = edges(opening)[0, 3:-3]
        places = np.array([np.interp(np.linspace(0, len(lid) - 1, 40), np.arange(len(lid)), axis) for axis in lid.T]).T
        for root in surface.closest(places + [0, -0.6, 0.3])[0].of(SKIN):
            spine = root + 7 * t * unit(np.array([root[0] / 150, -1, 0])) + t**2 * [0, 3, 5]
            hairs.append(grid(np.array([spine - [0.06, 0, 0], spine + [0.06, 0, 0]])))
    meshes["Lashes"] = joined(hairs)


def muzzle(meshes, landmarks):
    def warp(points):
        x, y, z = points.T
        snout = np.exp(-((x / 30) ** 2) - ((z - LIPS[2] - 4) / 42) ** 4) * smoothstep(110, 0, y)
        return np.c_[x, y - 60 * snout, z]

    warp_all(meshes, landmarks, warp)


def great_jaw(meshes, landmarks):
    warp_all(meshes, landmarks, lambda at: at + 0.6 * smoothstep(-10, -45, at[:, 2:]) * (at - [0, 20, -15]))


def eyes_aside(meshes, landmarks):
    """The face is folded back on both sides of the nose, until the eyes look 55 degrees aside."""

    def warp(points):
        x, y, z = np.abs(points[:, 0]), points[:, 1] - 45, points[:, 2]
        angle = np.radians(45) * smoothstep(0, 17, x) * smoothstep(-55, -15, z) * smoothstep(60, -20, y)
        turned = x * np.cos(angle) - y * np.sin(angle), x * np.sin(angle) + y * np.cos(angle)
        return np.c_[np.sign(points[:, 0]) * turned[0], turned[1] + 45 - 30 * smoothstep(-55, -15, z), z]

    warp_all(meshes, landmarks, warp)
