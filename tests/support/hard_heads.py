"""The sample head as artists really have it. Each function changes `sample_meshes()` in place; lengths are in mm."""

import bpy
import numpy as np

from facewright.bridge.mesh.meshes import add_mesh_object, coordinates
from facewright.bridge.mesh.meshes import triangles as triangles_of
from facewright.solver.anatomy.face import MOUTH
from facewright.solver.arrays import norm, smoothstep, transformed, unit
from facewright.solver.frame import LANDMARK
from facewright.solver.geometry.mesh import border_edges, vertex_normals
from facewright.solver.geometry.proximity import ProximityQuery
from facewright.tools.landmark_training.random_props import ball
from support.heads import SAMPLE, sample_anatomy

MM = 0.001
SKIN = SAMPLE.meshes[0].vertices / MM
MARKS = {name: SAMPLE.landmarks[row] / MM for name, row in LANDMARK.items()}
EYES = [(MARKS[f"lid_upper.{side}"] + MARKS[f"lid_lower.{side}"]) / 2 for side in "LR"]
LIPS = (MARKS["lip_upper"] + MARKS["lip_lower"]) / 2


def on_skin(values):
    """Values over the analysed sample's skin, for the vertices of its Head mesh."""
    anatomy = sample_anatomy()
    padded = np.r_[values, np.zeros(len(anatomy.face.vertices) - len(values), values.dtype)]
    return anatomy.on_head(padded)[: len(SKIN)]


def lining(opening):
    face = sample_anatomy().face
    near = (SKIN[:, 2] < -22) if opening == MOUTH else (SKIN[:, 2] > -22)
    return on_skin(face.lining) & near


def grid(points):
    index = np.arange(points[..., 0].size).reshape(points.shape[:2])
    quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], -1)
    return MM * points.reshape(-1, 3), quads.reshape(-1, 4)


def joined(pieces):
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in pieces)])
    return np.concatenate([p[0] for p in pieces]), np.concatenate(
        [p[1] + s for p, s in zip(pieces, starts, strict=False)]
    )


def disc(centre, half_width, half_height, bulge=0.0):
    r, a = np.linspace(0.02, 1, 5)[:, None], np.linspace(0, 2 * np.pi, 17)
    return grid(
        centre
        + np.stack(np.broadcast_arrays(half_width * r * np.cos(a), bulge * r**2, half_height * r * np.sin(a)), -1)
    )


def drop_skin(meshes, unwanted):
    vertices, triangles = meshes["Head"]
    meshes["Head"] = vertices, triangles[~unwanted[triangles].any(1)]


def cap(meshes, near, radius, depth):
    """Close the hole around a point with a fan whose middle lies `depth` behind the rim's front."""
    vertices, triangles = meshes["Head"]
    rim = border_edges(triangles)
    rim = rim[norm(vertices[rim[:, 0]] / MM - near) < radius]
    middle = [near[0], vertices[rim, 1].min() / MM + depth, near[2]]
    fan = np.c_[rim[:, ::-1], np.full(len(rim), len(vertices))]
    meshes["Head"] = np.r_[vertices, MM * np.array([middle])], np.r_[triangles, fan]


def warp_all(meshes, landmarks, warp):
    for name, (vertices, faces) in meshes.items():
        meshes[name] = MM * warp(vertices / MM), faces
    landmarks[:] = MM * warp(landmarks / MM)


def move_lips(meshes, landmarks, by):
    face = sample_anatomy().face
    reach = smoothstep(14, 0, face.edge_distances[MOUTH].min(0)) * (np.subtract(*face.edge_distances[MOUTH]) / -8).clip(
        -1, 1
    )
    meshes["Head"][0][:, 2] += MM * by / 2 * on_skin(reach) * smoothstep(30, 5, np.abs(SKIN[:, 0]))
    landmarks[[LANDMARK["lip_upper"], LANDMARK["lip_lower"]], 2] += MM * np.array([by, -by]) / 2


def lips_parted(meshes, landmarks):
    move_lips(meshes, landmarks, 5)


def lips_overlapping(meshes, landmarks):
    move_lips(meshes, landmarks, -2.5)


def no_mouth_lining(meshes, landmarks):
    drop_skin(meshes, lining(MOUTH))


def lips_coincident(meshes, landmarks):
    """No lining, and both lips' rims on the same line of points: exactly what a UV seam looks like."""
    no_mouth_lining(meshes, landmarks)
    vertices, triangles = meshes["Head"]
    rim = border_edges(triangles)
    rim = rim[norm(SKIN[rim[:, 0]] - LIPS) < 40]
    following, loop = dict(rim.tolist()), [rim[SKIN[rim[:, 0], 0].argmin(), 0]]
    while following[loop[-1]] != loop[0]:
        loop.append(following[loop[-1]])
    turn = SKIN[loop, 0].argmax()
    lips, fans = [np.array(loop[: turn + 1]), np.array([loop[0], *loop[: turn - 1 : -1]])], []
    x = np.linspace(*SKIN[lips[0][[0, -1]], 0], 21)
    line = np.mean([[np.interp(x, np.sort(SKIN[lip, 0]), axis) for axis in SKIN[lip].T] for lip in lips], axis=0).T
    for lip, order in zip(lips, (-1, 1), strict=True):
        new = np.r_[lip[0], len(vertices) + np.arange(19), lip[-1]]
        vertices = np.r_[vertices, MM * (line[1:-1] + [0, 0.4, 0])]
        i = j = 0
        while i < len(lip) - 1 or j < 20:
            on_lip = j == 20 or (i < len(lip) - 1 and SKIN[lip[i + 1], 0] < x[j + 1])
            fans.append([lip[i], lip[i + 1] if on_lip else new[j + 1], new[j]][::order])
            i, j = i + on_lip, j + (not on_lip)
    meshes["Head"] = vertices, np.r_[triangles, fans]


def joined_teeth(meshes, landmarks, tongue=False):
    """A game mesh's mouth: one lining, which runs up behind each lip, down over a row of teeth, and back."""
    no_mouth_lining(meshes, landmarks)
    del meshes["Teeth"], meshes["Tongue"]
    vertices, triangles = meshes["Head"]
    rim = border_edges(triangles)
    rim = rim[norm(SKIN[rim[:, 0]] - LIPS) < 40]
    loop, ring = np.unique(rim, return_inverse=True)
    up = (on_skin(np.subtract(*sample_anatomy().face.edge_distances[MOUTH]))[loop] / -10).clip(-1, 1)
    base = np.c_[SKIN[loop, 0], LIPS[1] + 4 + SKIN[loop, 0] ** 2 / 50, np.full(len(loop), LIPS[2] - 1)]
    profile = [(2, 3), (3, 12), (5, 12), (5.5, 1.5), (7.5, 1.5), (10, 12), (25, 13), (45, 6)]
    rings = [base + np.c_[0 * up, back + 0 * up, height * up] for back, height in profile]
    if tongue:
        # The back of the throat turns forwards again, into a flat tongue just above the bite.
        across = SKIN[loop, 0] / np.abs(SKIN[loop, 0]).max()
        rings += [
            LIPS + np.c_[width * across, back + 0 * up, 2 + 2 * up] for back, width in ((60, 9), (40, 12), (22, 9))
        ]
    ring, last, quads = ring.reshape(-1, 2), rim, []
    for number in range(len(rings)):
        following = len(vertices) + number * len(loop) + ring
        quads.append(np.c_[last[:, ::-1], following])
        last = following
    end = np.c_[last[:, ::-1], np.full(len(last), len(vertices) + len(rings) * len(loop))]
    vertices = np.r_[vertices, MM * np.concatenate([*rings, [LIPS + ([0, 16, 2] if tongue else [0, 65, 0])]])]
    meshes["Head"] = vertices, np.r_[triangles, np.concatenate(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), end]


def no_eyeballs(meshes, landmarks):
    del meshes["Eyes"]


def eye_holes(meshes, landmarks):
    no_eyeballs(meshes, landmarks)
    drop_skin(meshes, lining("eyes"))


def half_sphere_eyes(meshes, landmarks):
    vertices, quads = meshes["Eyes"]
    meshes["Eyes"] = vertices, quads[(vertices[quads, 1] < np.median(vertices[:, 1])).all(1)]


def open_pupils(meshes, landmarks):
    vertices, quads = meshes["Eyes"]
    meshes["Eyes"] = vertices, quads[np.arange(len(quads)) % (len(quads) // 2) >= 3 * 24]


def sloping_rows(meshes, landmarks):
    """Each row of teeth is one plain band, and the bite falls steeply towards the throat."""
    angle = np.linspace(-1.5, 1.5, 17)
    arch = LIPS + np.c_[25 * np.sin(angle), 9 + 42 * (1 - np.cos(angle)), -22 * (1 - np.cos(angle))]
    meshes["Teeth"] = joined([grid(np.array([arch + [0, 0, z] for z in row])) for row in ((8, 0), (-1, -9))])


def cornea_shells(meshes, landmarks):
    vertices, quads = meshes["Eyes"]
    centres = np.repeat([(half.min(0) + half.max(0)) / 2 for half in np.split(vertices, 2)], len(vertices) // 2, axis=0)
    meshes["Corneas"] = centres + 1.015 * (vertices - centres), quads


def egg_eyes_with_corneas(meshes, landmarks):
    cornea_shells(meshes, landmarks)
    warp_all(meshes, landmarks, lambda points: points + [0, 0, 0.5] * points * np.exp(-((points / 30) ** 2)))


def curved_bite(meshes, landmarks):
    """Single teeth, on a bite that sinks behind the incisors and climbs to the molars."""
    angles = np.linspace(-1.7, 1.7, 14)
    back = 42 * (1 - np.cos(angles))
    arch = LIPS + np.c_[25 * np.sin(angles), 10 + back, 0.028 * (back - 22) ** 2 - 13]
    points, triangles = ball(4)
    meshes["Teeth"] = joined([(MM * (at + [0, 0, z] + points * [3, 3, 4]), triangles) for z in (4, -4) for at in arch])


def temple_hair(meshes, landmarks):
    """Cards that lie on the skin: one from each temple back over the ear, and one behind each side of the jaw."""
    surface = ProximityQuery(SKIN, meshes["Head"][1][~lining(MOUTH)[meshes["Head"][1]].any(1)])
    cards = []
    for front, back, heights in ((22, 70, (35, 20)), (35, 95, (-55, -65))):
        places = np.array([[[75, y, z] for y in np.linspace(front, back, 6)] for z in heights], float)
        on_head = surface.closest(places.reshape(-1, 3))[0].of(SKIN).reshape(places.shape) + [1, 0, 0]
        on_head[..., 1] = places[..., 1]
        cards += [grid(on_head * [side, 1, 1]) for side in (1, -1)]
    meshes["Hair"] = joined(cards)


def glasses(meshes, landmarks):
    y = MARKS["nose_tip"][1] + 16
    arms = [grid(np.array([[[x, depth, z] for depth in (y, 30, 90)] for z in (4, 7)], float)) for x in (-73, 73)]
    frame = grid(np.array([[[x, y, z] for x in np.linspace(-73, 73, 25)] for z in (4, 7)], float))
    meshes["Glasses"] = joined([frame, *arms, *(disc(np.array([eye[0], y, -2]), 24, 17) for eye in EYES)])


def helmet(meshes, landmarks):
    vertices, triangles = meshes["Head"]
    covered = ((SKIN[:, 2] > 32) | (SKIN[:, 1] > 55)) & (SKIN[:, 2] > -90) & (norm(SKIN - [0, 50, -40]) > 45)
    meshes["Helmet"] = vertices + 5 * MM * vertex_normals(vertices, triangles), triangles[covered[triangles].all(1)]


def beard(meshes, landmarks):
    """A shell over the jaw, cards that hang from the chin, and a moustache that hangs over the lips."""
    vertices, triangles = meshes["Head"]
    jaw = (SKIN[:, 2] < LIPS[2] - 14) & (SKIN[:, 1] < 40) & (SKIN[:, 2] > MARKS["chin"][2] - 12) & ~lining(MOUTH)
    meshes["Beard"] = vertices + 1.5 * MM * vertex_normals(vertices, triangles), triangles[jaw[triangles].all(1)]
    surface = ProximityQuery(SKIN, triangles[~lining(MOUTH)[triangles].any(1)])

    def card(root, way):
        roots = surface.closest(root + np.array([[-1.5, -6, 0], [1.5, -6, 0]]))[0].of(SKIN) - [0, 0.2, 0]
        return grid(roots + np.array(way, float)[:, None])

    meshes["Goatee"] = joined(
        [card(MARKS["chin"] + [x, 0, 4], [[0, 0, 0], [0, -6, -15], [0, -7, -45]]) for x in (-8, 0, 8)]
    )
    meshes["Moustache"] = joined([card(LIPS + [x, 0, 12], [[0, 0, 0], [0, -5, -6], [0, -4, -16]]) for x in (-8, 0, 8)])


def asymmetric(meshes, landmarks):
    def warp(points):
        side = np.tanh(points[:, :1] / 40)
        return (
            points
            + side * np.c_[0 * side, 4 + 0 * side, 6 * np.tanh((points[:, 2:] + 35) / 30)]
            + [0.1, 0, 0] * points[:, 2:].clip(-110, 0)
        )

    warp_all(meshes, landmarks, warp)


def painted_eyes(meshes, landmarks):
    eye_holes(meshes, landmarks)
    del meshes["Lashes"]
    for eye in EYES:
        cap(meshes, eye, 22, 0)


def fused_lips(meshes, landmarks):
    no_mouth_lining(meshes, landmarks)
    vertices, triangles = meshes["Head"]
    rim = np.unique(border_edges(triangles))
    rim = rim[norm(SKIN[rim] - LIPS) < 40]
    slots = np.round(SKIN[rim, 0] / 4).astype(int)
    merged = np.arange(len(vertices))
    for slot in set(slots):
        merged[rim[slots == slot]] = rim[slots == slot][0]
        vertices[rim[slots == slot]] = vertices[rim[slots == slot]].mean(0)
    meshes["Head"] = vertices, merged[triangles]


def anime(meshes, landmarks):
    """Huge flat eyes whose whites are shallow dents in the skin, floating irises, hardly a nose, a tiny mouth."""
    eye_holes(meshes, landmarks)

    def warp(points):
        for centre, radii, growth in (
            *((eye, [30, 40, 32], [0.55, -0.6, 1.5]) for eye in EYES),
            (LIPS, [45, 60, 28], [-0.4, -0.2, -0.3]),
        ):
            points = points + (points - centre) * growth * np.exp(-(norm((points - centre) / radii) ** 2) * 2)[:, None]
        nose = np.exp(-(norm((points - MARKS["nose_tip"]) / [24, 22, 24]) ** 2))
        return points + nose[:, None] * [0, 11, 0] - [0, 0, 0.15] * (points[:, 2:] + 25).clip(max=0)

    warp_all(meshes, landmarks, warp)
    centres = [landmarks[[LANDMARK[f"lid_{edge}.{side}"] for edge in ("upper", "lower")]].mean(0) / MM for side in "LR"]
    for centre in centres:
        cap(meshes, centre, 28, 9)
    meshes["Irises"] = joined([disc(centre + [0, 2.5, 0], 7, 10.5) for centre in centres])


def split_faces(meshes, landmarks):
    for name, (vertices, faces) in meshes.items():
        meshes[name] = vertices[faces.ravel()], np.arange(faces.size).reshape(faces.shape)


def flipped_normals(meshes, landmarks):
    vertices, triangles = meshes["Head"]
    turned = np.random.default_rng(0).random(len(triangles)) < 0.6
    meshes["Head"] = vertices, np.where(turned[:, None], triangles[:, ::-1], triangles)


def doubled_and_degenerate_faces(meshes, landmarks):
    vertices, triangles = meshes["Head"]
    slivers = np.c_[triangles[::40, :2], len(vertices) + np.arange(len(triangles[::40]))]
    meshes["Head"] = (
        np.r_[vertices, vertices[slivers[:, 0]]],
        np.r_[triangles, triangles[::9], triangles[::13, ::-1], slivers],
    )


def fins_and_loose_vertices(meshes, landmarks):
    vertices, triangles = meshes["Head"]
    edges = triangles[::150, :2]
    tips = vertices[edges].mean(1) - MM * unit(vertex_normals(vertices, triangles)[edges].mean(1))
    loose = MM * (LIPS + np.random.default_rng(0).normal(0, 30, (50, 3)))
    meshes["Head"] = np.r_[vertices, tips, loose], np.r_[triangles, np.c_[edges, len(vertices) + np.arange(len(edges))]]


def subdivided(meshes, landmarks):
    """Smoothing shrinks every part a little, and opens the corners of the eyes."""
    for name, (vertices, faces) in meshes.items():
        obj = add_mesh_object(name, vertices, faces)
        obj.modifiers.new("Smooth", "SUBSURF").levels = 1
        mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data
        meshes[name] = coordinates(mesh.vertices).astype(float), triangles_of(mesh)
        bpy.data.objects.remove(obj)


def holes(meshes, landmarks):
    drop_skin(meshes, (norm(SKIN - [45, 0, -45]) < 9) | (norm(SKIN - [-10, -10, 35]) < 12) | (SKIN[:, 1] > 70))


def moved(meshes, landmarks, matrix):
    warp_all(meshes, landmarks, lambda points: transformed(matrix, points))
