"""A rig on arrays, and measures of it that rely on the meshes' names and not on what the solver found."""

from functools import cache

import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from facewright.formats.key_sets import key_sets
from facewright.solver.arrays import norm
from facewright.solver.frame import LANDMARK
from facewright.solver.geometry.rigid import best_rigid
from facewright.solver.keys.poses import key_values
from facewright.solver.rig import rig
from facewright.solver.steps import finish
from support.heads import SAMPLE, anatomy_of, average_reference, head_from, sample_meshes

MM = 0.001


class ArrayRig:
    """The sample head, changed by `change(meshes, landmarks)` and then rigged. Lengths come out in mm."""

    def __init__(self, change=None, wanted=None, reference=None, assigned=None, **options):
        self.meshes, landmarks = sample_meshes(), SAMPLE.landmarks.copy()
        if change:
            change(self.meshes, landmarks)
        self.head = head_from(self.meshes)
        self.marks = {name: landmarks[row] / MM for name, row in LANDMARK.items()}
        self.spans = dict(self.head.spans())
        self.anatomy = anatomy_of(self.head, landmarks, assigned and assigned(self))
        self.rig = finish(rig(self.anatomy, reference or average_reference(), wanted or key_sets()["arkit"], **options))
        self.names, self.rest = self.rig.shapes.names, self.head.vertices / MM

    def key(self, name, mesh=None):
        delta = self.rig.shapes.dense(name, len(self.rest)) / MM
        return delta[self.spans[mesh]] if mesh else delta

    def pose(self, **sliders):
        posed = self.rest.copy()
        posed[self.rig.shapes.rows] += (
            np.einsum("k,kni->ni", key_values(self.names, sliders), self.rig.shapes.deltas) / MM
        )
        return posed

    def moves(self, mesh):
        """The most that any key moves a mesh."""
        return norm(self.rig.shapes.at(np.arange(len(self.rest))[self.spans[mesh]])).max() / MM

    def front(self, posed, points, meshes):
        """The mesh and the depth that rays from the front through these points meet first."""
        owners = np.searchsorted(self.head.starts, self.head.triangles[:, 0], side="right") - 1
        corners = posed[self.head.triangles][..., ::2]
        near = ((corners.max(1) >= points[:, ::2].min(0)) & (corners.min(1) <= points[:, ::2].max(0))).all(1)
        near &= np.isin(np.array(self.head.objects)[owners], meshes)
        tree = BVHTree.FromPolygons(posed.tolist(), self.head.triangles[near].tolist())
        hits = [tree.ray_cast(Vector((x, -200, z)), Vector((0, 1, 0))) for x, _, z in points]
        names = ["" if hit[0] is None else self.head.objects[owners[near][hit[2]]] for hit in hits]
        return np.array(names), np.array([np.inf if hit[0] is None else hit[0].y for hit in hits])

    def eye_rays(self, side="L"):
        inner, outer, upper, lower = (
            self.marks[f"{name}.{side}"] for name in ("eye_inner", "eye_outer", "lid_upper", "lid_lower")
        )
        u, v = (axis.reshape(-1, 1) for axis in np.meshgrid(np.linspace(0.08, 0.92, 15), np.linspace(0.03, 0.97, 30)))
        return inner + u * (outer - inner) + 4 * u * (1 - u) * (lower + v * (upper - lower) - (inner + outer) / 2)

    def eye_open(self, side="L", **sliders):
        """The share of the opening that shows an eye, or the socket behind it."""
        rays = self.eye_rays(side)
        names, depths = self.front(self.pose(**sliders), rays, ["Head", "Eyes", "Irises", "Corneas"])
        return np.mean((names != "Head") | (depths > rays[:, 1] + 4))

    def mouth_gap(self, x=0.0, **sliders):
        """How tall a slit in the skin shows the inside of the mouth."""
        lips = (self.marks["lip_upper"] + self.marks["lip_lower"]) / 2
        rays = lips + np.arange(-38, 10, 0.1)[:, None] * [0, 0, 1] + [x + 0.013, 0, 0]
        return 0.1 * np.sum(self.front(self.pose(**sliders), rays, ["Head"])[1] > lips[1] + 30)

    def bent(self, name, rows):
        rest = self.rest[rows]
        rotation, shift = best_rigid(rest, rest + self.key(name)[rows])
        return norm(rest @ rotation.T + shift - rest - self.key(name)[rows]).max()

    def halves(self, mesh):
        """Left and right eye, or upper and lower teeth."""
        return np.split(np.arange(len(self.rest))[self.spans[mesh]], 2)


@cache
def clean():
    return ArrayRig()


def difference(ours, theirs):
    """Of two lists of offsets, relative to the second."""
    return np.linalg.norm(np.subtract(ours, theirs)) / np.linalg.norm(theirs)
