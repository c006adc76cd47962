"""A reference posed to look like a face, as in a character creator."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from ..anatomy.analysis import Anatomy
from ..anatomy.face import Face
from ..arrays import Floats, smoothstep, transformed, unit
from ..frame import LANDMARK
from ..geometry.proximity import ProximityQuery
from ..geometry.triangle_mesh import TriangleMesh
from ..library.reference import Reference
from ..steps import Steps, within
from ..wrap.register import outer_skin
from .armature import ArmatureState
from .channels import pose_channels
from .fitting import Fit, surface_result, wrap_guide
from .placing import key_bones
from .posing import PoseSettings
from .skeleton import JAW, Skeleton
from .skin import Skin, normalised
from .surface_fit import SurfaceFit

_PREFIX = "shape_"
# On the character's left, on a face whose chin is 104 mm below its eyes: each bone's place and radius of influence.
_SHAPERS = {
    "crown": ((0, 60, 110), 75),
    "forehead": ((0, -5, 55), 50),
    "bridge": ((0, -14, -4), 24),
    "nose": ((0, -30, -34), 22),
    "chin": ((0, -10, -100), 34),
    "throat": ((0, 45, -135), 55),
    "brow.L": ((36, 2, 22), 34),
    "temple.L": ((66, 50, 35), 55),
    "cheek.L": ((48, 8, -28), 38),
    "ear.L": ((80, 88, -15), 45),
    "jaw.L": ((52, 48, -78), 45),
    "neck.L": ((52, 95, -105), 55),
}
_TYPICAL_CHIN = -104.0
# In mm^4: the weight of the bending energy, which keeps the skin smooth where bones meet.
_STIFFNESS = 60.0


def with_shaping_bones(reference: Reference) -> Reference:
    """With extra bones for skull, nose and neck, whose shape the expression bones cannot change.

    Each takes its weights from the head bone or the jaw, whichever held most of its region, and becomes its child.
    """
    skeleton, face = reference.skeleton, reference.face
    assert skeleton
    if any(name.startswith(_PREFIX) for name in skeleton.names):
        return reference
    mirrored = {name[:-1] + "R": ((-x, y, z), reach) for name, ((x, y, z), reach) in _SHAPERS.items() if x}
    shapers, outer = _SHAPERS | mirrored, outer_skin(face)[1]
    stretch = face.landmarks[LANDMARK["chin"], 2] / _TYPICAL_CHIN
    places = np.array([place for place, _ in shapers.values()]) * [1, 1, stretch]
    on_skin = ProximityQuery(outer.vertices, outer.triangles).closest(places)[0]
    heads, outward = on_skin.of(outer.vertices), unit(on_skin.of(outer.normals))
    falloffs = smoothstep(np.array([reach for _, reach in shapers.values()]), 0, cdist(face.vertices, heads))
    falloffs[face.skin_count :] = 0
    # Where bones overlap their sum levels off at 1, smoothly.
    falloffs /= (1 + falloffs.sum(1, keepdims=True) ** 4) ** 0.25

    weights, hosts = skeleton.weights.toarray(), np.unique([0, key_bones(face, skeleton).get(JAW, 0)])
    parents = hosts[(falloffs.T @ weights[:, hosts]).argmax(1)]
    taken = falloffs * weights[:, parents]
    for host in hosts:
        weights[:, host] = (weights[:, host] - taken[:, parents == host].sum(1)).clip(0)

    def at_rest(pose: Floats) -> Floats:
        return np.concatenate([pose, np.tile(np.eye(4), (len(shapers), 1, 1))])

    shaped = Skeleton(
        (*skeleton.names, *(_PREFIX + name for name in shapers)),
        np.r_[skeleton.parents, parents],
        np.r_[skeleton.heads, heads],
        np.r_[skeleton.tails, heads + 10 * outward],
        np.r_[skeleton.z_axes, unit(np.cross(np.cross(outward, [0, 0.5, 1]), outward))],
        normalised(sparse.csr_matrix(np.c_[weights, taken])),
        {name: at_rest(pose) for name, pose in skeleton.poses.items()},
        None if skeleton.base_pose is None else at_rest(skeleton.base_pose),
    )
    return replace(reference, skeleton=shaped)


def fit_reference(name: str, reference: Reference, target: Anatomy, settings: PoseSettings) -> Steps[Fit]:
    """In the target's world space, where the reference is laid over it by their face frames."""
    assert reference.skeleton
    to_world = np.linalg.inv(target.to_face)
    skeleton, vertices = reference.skeleton.transformed(to_world), transformed(to_world, reference.face.vertices)
    rig = ArmatureState.at_rest(skeleton)
    skin = Skin(rig, vertices, skeleton.weights)
    if skeleton.base_pose is not None:
        base = pose_channels(skeleton.base_pose)
        vertices = vertices + skin.offsets(base[None])[0]
        skin = Skin(replace(rig, pose=base, standing=rig.matrices(base)), skin.vertices, skin.weights)
    guide = yield from within(wrap_guide(reference.face, target.face), 0, 0.3)
    (rows, ours), theirs = outer_skin(reference.face), outer_skin(target.face)[1]
    standing = TriangleMesh(vertices, rows[ours.triangles])
    surface = SurfaceFit(skin, standing, TriangleMesh(transformed(to_world, theirs.vertices), theirs.triangles))
    guide = replace(guide, places=transformed(to_world, guide.places))
    solving = surface.solve(settings, guide, _bending(skin, reference.face))
    return surface_result(name, surface, (yield from within(solving, 0.3, 1)))


def _bending(skin: Skin, face: Face) -> Floats:
    """The Gram matrix of the skin's Laplacian bending energy, scaled to match a sum of squares over its vertices."""
    bent = face.skin.laplacian @ skin.design[: face.skin_count]
    areas = face.skin.areas
    return _STIFFNESS / areas.mean() * (bent.T @ sparse.diags(1 / np.maximum(areas, 0.5)) @ bent).toarray()
