"""Bones, their skin weights and their named poses, as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Floats, Ints, transformed, unit
from ..geometry.rigid import affine

JAW = "jaw"


@dataclass(frozen=True)
class Skeleton:
    """Bones at rest, in the space of the vertices that they move.

    A pose is (bones, 4, 4): each bone's motion in its own rest frame, on top of its parent's, like Blender's
    `matrix_basis`. `poses` are expressions. `base_pose` is not one: it shapes the rest mesh into a character's neutral.
    """

    names: tuple[str, ...]
    parents: Ints  # (bones,) -1 for a root; a parent comes before its children
    heads: Floats  # (bones, 3)
    tails: Floats  # (bones, 3)
    z_axes: Floats  # (bones, 3) the roll
    weights: sparse.csr_matrix  # (vertices, bones); a row adds up to 1, or is empty where no bone acts
    poses: Mapping[str, Floats] = field(default_factory=dict)
    base_pose: Floats | None = None

    def rest_matrices(self) -> Floats:
        """Each bone's own frame (bones, 4, 4): the origin at its head, Y towards its tail."""
        y = unit(self.tails - self.heads)
        x = unit(np.cross(y, self.z_axes))
        return affine(np.stack([x, y, np.cross(x, y)], -1), self.heads)

    def transformed(self, similarity: Floats) -> "Skeleton":
        """The same skeleton in another frame, given by a 4 x 4 matrix that moves, turns and scales evenly."""
        moved = replace(
            self,
            heads=transformed(similarity, self.heads),
            tails=transformed(similarity, self.tails),
            z_axes=unit(self.z_axes @ similarity[:3, :3].T),
        )
        change: Floats = np.linalg.inv(moved.rest_matrices()) @ similarity @ self.rest_matrices()
        back = np.linalg.inv(change)
        return replace(
            moved,
            poses={name: change @ pose @ back for name, pose in self.poses.items()},
            base_pose=None if self.base_pose is None else change @ self.base_pose @ back,
        )

    def arrays(self) -> dict[str, Any]:
        """Everything as arrays that need no pickling. References store these, so names may be added but not changed."""
        weights, shape = self.weights.tocoo(), (-1, len(self.names), 4, 4)
        return {
            "names": np.array(self.names, str),
            "parents": self.parents.astype(np.int32),
            "joints": np.array([self.heads, self.tails, self.z_axes], np.float32),
            "weight_at": np.array([weights.row, weights.col], np.int32),
            "weights": weights.data.astype(np.float32),
            "pose_names": np.array(list(self.poses), str),
            "poses": np.array(list(self.poses.values()), np.float32).reshape(shape),
            "base_pose": np.array([] if self.base_pose is None else self.base_pose, np.float32).reshape(shape),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], vertex_count: int) -> "Skeleton":
        """The reverse of `arrays`. Raises ValueError or KeyError if they are not a skeleton."""
        names, parents = tuple(map(str, arrays["names"])), arrays["parents"].astype(int)
        count = len(names)
        if parents.shape != (count,) or ((parents < -1) | (parents >= np.arange(count))).any():
            raise ValueError("the bones' parents are out of order")
        if not all(np.isfinite(arrays[name]).all() for name in ("joints", "weights", "poses", "base_pose")):
            raise ValueError("the skeleton has numbers that are not finite")
        heads, tails, z_axes = arrays["joints"].astype(float).reshape(3, count, 3)
        weights = sparse.csr_matrix((arrays["weights"].astype(float), arrays["weight_at"]), (vertex_count, count))
        poses, base = (arrays[name].astype(float).reshape(-1, count, 4, 4) for name in ("poses", "base_pose"))
        named = dict(zip(map(str, arrays["pose_names"]), poses, strict=True))
        return cls(names, parents, heads, tails, z_axes, weights, named, base[0] if len(base) else None)
