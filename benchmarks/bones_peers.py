"""Dem Bones and a plain Adam solve. Each returns weights (n, bones), matrices (keys, bones, 4, 4) and CPU seconds."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.cluster.vq import kmeans2

from ..solver.arrays import Floats

ROUNDS, ADAM_STEPS = 30, 300


class Result(NamedTuple):
    weights: Floats
    matrices: Floats
    seconds: float
    note: str = ""


def _dem_bones(vertices: Floats, offsets: Floats, faces: Sequence[Sequence[int]], bones: int) -> Any:
    from py_dem_bones._py_dem_bones import DemBones

    solver = DemBones()
    solver.nV, solver.nF, solver.nS, solver.nB, solver.nnz = len(vertices), len(offsets), 1, bones, 4
    solver.fStart, solver.subjectID = np.array([0, len(offsets)], np.int32), np.zeros(len(offsets), np.int32)
    solver.u = np.ascontiguousarray(vertices.T)
    solver.v = np.ascontiguousarray((vertices + offsets).transpose(0, 2, 1).reshape(-1, len(vertices)))
    solver.fv, solver.nIters = [list(face) for face in faces], ROUNDS
    return solver


def _result(solver: Any, started: float, note: str = "") -> Result:
    seconds = time.perf_counter() - started
    matrices = np.asarray(solver.m).reshape(solver.nF, 4, solver.nB, 4).transpose(0, 2, 1, 3)
    return Result(np.asarray(solver.get_weights()).T, matrices, seconds, note)


def dem_bones_poses(vertices: Floats, offsets: Floats, faces: Sequence[Sequence[int]], weights: Floats) -> Result:
    solver = _dem_bones(vertices, offsets, faces, weights.shape[1])
    solver.set_weights(weights.T)
    # Its pull towards each bone's own vertices costs accuracy, so it is switched off.
    solver.nTransIters, solver.transAffine = ROUNDS, 0
    solver.init()
    started = time.perf_counter()
    solver.computeTranformations()
    return _result(solver, started)


def dem_bones_rig(vertices: Floats, offsets: Floats, faces: Sequence[Sequence[int]], bones: int) -> Result:
    solver, started = _dem_bones(vertices, offsets, faces, bones), time.perf_counter()
    solver.init()
    if (found := solver.nB) >= 0.9 * bones:
        solver.compute()
        return _result(solver, started)
    # Its first split can die out and leave one bone. Beating that would mean nothing, so it gets a good start.
    solver, started = _dem_bones(vertices, offsets, faces, bones), time.perf_counter()
    labels = kmeans2(np.c_[vertices, *(3 * offsets)], bones, minit="++", seed=0)[1]
    solver.set_weights(np.eye(bones)[labels].T)
    solver.compute()
    return _result(solver, started, f"started from k-means, as its own start kept {found} of {bones} bones")


def adam_poses(vertices: Floats, offsets: Floats, weights: Floats) -> Result:
    """Location, rotation and scale of free bones about the middles of their vertices, in millimetres."""
    import torch

    centres = torch.tensor(weights.T @ vertices / weights.sum(0)[:, None], dtype=torch.float32)
    rest, wanted, skin_weights = (
        torch.tensor(array, dtype=torch.float32) for array in (vertices, vertices + offsets, weights)
    )
    wanted = wanted.permute(1, 0, 2).flatten(1)
    design = (skin_weights[:, :, None] * torch.nn.functional.pad(rest, (0, 1), value=1)[:, None]).flatten(1)
    moves, turns, growths = (torch.zeros(len(offsets), len(centres), 3, requires_grad=True) for _ in range(3))

    def matrices() -> Any:
        skew = torch.linalg.cross(torch.eye(3).expand(*turns.shape, 3), turns[..., None, :].expand(*turns.shape, 3))
        linear = torch.linalg.matrix_exp(skew) * growths.exp()[..., None, :]
        return torch.cat([linear, (centres + moves)[..., None] - linear @ centres[..., None]], -1)

    optimiser = torch.optim.Adam([{"params": [moves], "lr": 0.3}, {"params": [turns, growths], "lr": 0.01}])
    # Tiny gradients would slow it down; but left on, this setting crashes scipy's k-d tree.
    torch.set_flush_denormal(True)
    started = time.perf_counter()
    for _ in range(ADAM_STEPS):
        optimiser.zero_grad()
        ((design @ matrices().permute(1, 3, 0, 2).reshape(design.shape[1], -1) - wanted) ** 2).mean().backward()
        optimiser.step()
    torch.set_flush_denormal(False)
    seconds, found = time.perf_counter() - started, np.tile(np.eye(4), (len(offsets), len(centres), 1, 1))
    found[..., :3, :] = matrices().detach().numpy()
    return Result(weights, found, seconds)


def shown_by_blender(vertices: Floats, result: Result) -> Floats:
    """A peer's answer (keys, n, 3), played on an armature."""
    from ..bridge.armature.attaching import attach_skeleton
    from ..bridge.armature.puppet import puppet
    from ..bridge.mesh.meshes import add_mesh_object
    from ..solver.skinning.channels import pose_channels
    from ..solver.skinning.grafting import Attachment
    from ..solver.skinning.skeleton import Skeleton

    count = result.weights.shape[1]
    mesh, names = add_mesh_object("Peer", vertices, np.empty((0, 3), int)), tuple(map(str, range(count)))
    ends = [np.tile(end, (count, 1)) for end in ([0.0, 0, 0], [0.0, 1, 0], [0.0, 0, 1])]
    skeleton = Skeleton(names, np.full(count, -1), ends[0], ends[1], ends[2], sparse.csr_matrix(result.weights))
    armature = attach_skeleton([mesh], skeleton, Attachment(count)).armature
    rest = np.array([armature.data.bones[name].matrix_local for name in names])
    with puppet(armature, [mesh], order=names) as shown:
        return np.array([shown.vertices(pose) for pose in pose_channels(np.linalg.inv(rest) @ result.matrices @ rest)])
