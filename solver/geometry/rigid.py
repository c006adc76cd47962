"""Rotations, and least-squares rigid motions, similarities and spheres."""

from dataclasses import dataclass

import numpy as np

from ..arrays import TINY, Floats, dot, norm

# In millimetres: less than this is rounding or a sculptor's slip, not a motion of the part.
_LEAST_TRAVEL = 0.4


@dataclass(frozen=True)
class Rigid:
    """One rigid motion for each pose."""

    rotations: Floats  # (poses, 3, 3)
    shifts: Floats  # (poses, 3)

    @classmethod
    def fitted(cls, points: Floats, motion: Floats, weights: Floats | None = None) -> "Rigid":
        """To the motion (n, poses, 3) of these points; exactly still in poses that barely move them."""
        rotations, shifts = best_rigid(points, points + motion.swapaxes(0, 1), weights)
        still = norm(cls(rotations, shifts).motion(points)).max(0) < _LEAST_TRAVEL
        rotations[still], shifts[still] = np.eye(3), 0
        return cls(rotations, shifts)

    def motion(self, points: Floats) -> Floats:
        """(n, poses, 3)"""
        turns = (self.rotations - np.eye(3)).reshape(-1, 3)
        return (points @ turns.T + self.shifts.ravel()).reshape(len(points), len(self.shifts), 3).astype(np.float32)


def affine(linear: Floats, translation: Floats) -> Floats:
    """Matrices (..., 4, 4) from their linear parts (..., 3, 3) and translations (..., 3)."""
    matrices = np.tile(np.eye(4), (*np.broadcast_shapes(linear.shape[:-2], translation.shape[:-1]), 1, 1))
    matrices[..., :3, :3], matrices[..., :3, 3] = linear, translation
    return matrices


def nearest_rotation(matrices: Floats) -> Floats:
    """The rotations (..., 3, 3) nearest to these matrices in the Frobenius norm; never a reflection."""
    u, _, vt = np.linalg.svd(matrices)
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def swing(before: Floats, after: Floats, vectors: Floats) -> Floats:
    """How far `vectors` (..., 3) move under the shortest rotation from one unit direction to another (Rodrigues)."""
    axes = np.cross(before, after)
    turned = np.cross(axes, vectors)
    return turned + np.cross(axes, turned) / np.maximum(1 + dot(before, after), 1e-3)[..., None]


def best_rotation(rest: Floats, moved: Floats, weights: Floats | None = None) -> Floats:
    """The rotations (..., 3, 3) that best turn `rest` (n, 3) into `moved` (..., n, 3) about their means (Kabsch)."""
    centred = rest - np.average(rest, axis=0, weights=weights)
    if weights is not None:
        centred = centred * weights[:, None]
    return nearest_rotation(np.swapaxes(moved, -1, -2) @ centred)


def best_rigid(rest: Floats, moved: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Rotations (..., 3, 3) and translations (..., 3) with moved ~ rest @ rotation.T + translation."""
    rotation = best_rotation(rest, moved, weights)
    return rotation, np.average(moved, axis=-2, weights=weights) - rotation @ np.average(rest, axis=0, weights=weights)


def best_similarity(source: Floats, target: Floats, weights: Floats | None = None, size: float | None = None) -> Floats:
    """The (4, 4) similarity from points (n, 3) onto others. `size` defaults to their spreads' ratio."""
    ours, theirs = (np.average(points, axis=0, weights=weights) for points in (source, target))
    if size is None:
        spreads = [np.average(dot(arms, arms), weights=weights) for arms in (source - ours, target - theirs)]
        size = np.sqrt(spreads[1] / (spreads[0] + TINY))
    linear = size * best_rotation(source, target, weights)
    return affine(linear, theirs - linear @ ours)


def best_sphere(points: Floats, weights: Floats) -> tuple[Floats, float]:
    """Centre and radius by the algebraic fit, which also suits a cap."""
    middle = np.average(points, axis=0, weights=weights)
    local, root = points - middle, np.sqrt(weights)
    system = np.c_[2 * local, np.ones(len(local))] * root[:, None]
    solution = np.linalg.lstsq(system, dot(local, local) * root, rcond=None)[0]
    return middle + solution[:3], float(np.sqrt(solution[3] + solution[:3] @ solution[:3]))


def best_affine(source: Floats, target: Floats) -> Floats | None:
    """The (4, 4) that takes points (n, 3) closest to others; None if they lie in a plane, which leaves it open."""
    centres = source.mean(0, dtype=float), target.mean(0, dtype=float)
    linear, _, rank, _ = np.linalg.lstsq(source - centres[0], target - centres[1], rcond=1e-6)
    return affine(linear.T, centres[1] - centres[0] @ linear) if rank == 3 else None


def misfit(moved: Floats, target: Floats) -> float:
    """The distance between two sets of points, as a share of the second's size."""
    return float(np.linalg.norm(moved - target) / (np.linalg.norm(target - target.mean(0, dtype=float)) + 1e-30))
