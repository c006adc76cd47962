"""Rig every head with no landmarks given, as it is and turned and scaled; measure the landmarks and judge the rig.

python tools/run.py facewright.benchmarks.landmarks SHARED [--only heads refusals sizes generated] [--heads NAME ...]
"""

import argparse
import importlib
import json
import os
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix
from scipy.spatial.transform import Rotation

from .. import register
from ..bridge.files.scene_files import open_scene
from ..bridge.mesh.meshes import read_head
from ..cli.calls import call
from ..cli.terminal import quiet_terminal
from ..formats.landmarks import read_landmarks
from ..formats.models import landmark_model
from ..solver.arrays import Floats, norm, transformed
from ..solver.errors import FacewrightError
from ..solver.frame import LANDMARK, LANDMARKS, face_frame
from ..solver.head import Head
from ..solver.landmarks.find import find_landmarks
from ..solver.landmarks.found import FoundLandmarks
from ..solver.steps import finish
from ..tools.landmark_training.random_faces import cropped, random_figure
from ..tools.landmark_training.random_props import Mesh, dressed, random_thing

Rows = Iterator[dict[str, Any]]

_GENERATED_FACES, _GENERATED_THINGS = 100, 20
_UNSEEN_SEED = 99
_MISPLACED_MM = 8.0


def _meshes(path: Path) -> list[Object]:
    open_scene(path)
    return sorted((obj for obj in bpy.context.scene.objects if obj.type == "MESH"), key=lambda obj: obj.name)


def _errors(found: Floats, truth: Floats) -> Floats:
    return norm(transformed(face_frame(truth), found) - transformed(face_frame(truth), truth))


def _search(head: Head) -> tuple[FoundLandmarks | None, float]:
    """The landmarks before they are moved onto the edges, and the CPU seconds."""
    model, started = landmark_model(), time.process_time()
    try:
        found = finish(find_landmarks(head, model))
    except FacewrightError:
        found = None
    return found, round(time.process_time() - started, 2)


def _as_head(mesh: Mesh, turn: Floats) -> Head:
    return Head(mesh[0] @ turn.T, mesh[1], ("generated",), np.array([0, len(mesh[0])]))


def heads(paths: list[Path]) -> Rows:
    judge, measures = (importlib.import_module(module) for module in ("judge", "measures"))
    for path in paths:
        truth, rng = judge.load_head(path.with_suffix(".truth.npz")), np.random.default_rng(list(path.stem.encode()))
        for scale in (1, 0.01, 100):
            meshes, pose = _meshes(path), np.eye(4)
            if scale != 1:
                pose[:3, :3] = scale * Rotation.from_quat(rng.normal(size=4)).as_matrix()
            for obj in bpy.context.scene.objects:
                if not obj.parent:
                    obj.matrix_world = Matrix(pose.tolist()) @ obj.matrix_world
            seconds, report = _search(read_head(meshes))[1], call("rig_face", meshes)
            found = np.array([report["landmarks"][name] for name in LANDMARKS])
            errors = _errors(found, transformed(pose, read_landmarks(path.with_suffix(".landmarks.json"))))
            failures = measures.failures(measures.score(truth, judge.read_shapes(truth)))
            measured = {"mean_mm": round(errors.mean(), 2), "worst_mm": round(errors.max(), 1), "search_s": seconds}
            yield {"head": path.stem, "scale": scale, **measured, "failures": failures}


def refusals(paths: list[Path]) -> Rows:
    """What is left of each head without its face."""
    for path in paths:
        head, truth = read_head(_meshes(path)), read_landmarks(path.with_suffix(".landmarks.json"))
        _, y, z = transformed(face_frame(truth), head.vertices)[head.triangles].mean(1).T
        chin = transformed(face_frame(truth), truth)[LANDMARK["chin"], 2]
        for name, kept in (
            ("headless", z < chin - 20),
            ("back", y > 60),
            ("lowest 150 mm", z < min(z.min() + 150, chin)),
        ):
            found, seconds = _search(replace(head, triangles=head.triangles[kept]))
            yield {"head": path.stem, "part": name, "refused": found is None, "search_s": seconds}


def sizes(paths: list[Path]) -> Rows:
    """One head, subdivided twice."""
    meshes = _meshes(next((path for path in paths if path.stem == "ict-separate"), paths[0]))
    for _ in range(3):
        head = read_head(meshes)
        found, seconds = _search(head)
        yield {"vertices": len(head.vertices), "found": found is not None, "search_s": seconds}
        for obj in meshes:
            obj.modifiers.new("", "SUBSURF").levels = 1
            obj.data = bpy.data.meshes.new_from_object(obj.evaluated_get(bpy.context.evaluated_depsgraph_get()))
            obj.modifiers.clear()


def generated(paths: list[Path]) -> Rows:
    """Faces and heaps of solids from the training generator, by seeds that training does not use."""
    errors, doubtful, wrongly_found = [], [], 0
    for number in range(_GENERATED_FACES):
        rng = np.random.default_rng([_UNSEEN_SEED, number])
        figure, turn = cropped(rng, random_figure(rng)), Rotation.from_quat(rng.normal(size=4)).as_matrix()
        if found := _search(_as_head(dressed(rng, (figure.vertices, figure.triangles), figure.landmarks), turn))[0]:
            errors.append(_errors(found.points @ turn, figure.landmarks))
            doubtful.append(np.isin(LANDMARKS, found.doubtful))
    for number in range(_GENERATED_THINGS):
        thing = random_thing(np.random.default_rng([_UNSEEN_SEED, number]))
        wrongly_found += _search(_as_head(thing, np.eye(3)))[0] is not None
    misplaced, marked = np.array(errors) > _MISPLACED_MM, np.array(doubtful)
    yield {
        "faces_found": f"{len(errors)} of {_GENERATED_FACES}",
        "mean_mm_median_and_90th": np.percentile(np.mean(errors, 1), [50, 90]).round(2).tolist(),
        "misplaced_marked": f"{(misplaced & marked).sum()} of {misplaced.sum()}",
        "others_marked": f"{(~misplaced & marked).sum()} of {(~misplaced).sum()}",
        "things_taken_for_faces": f"{wrongly_found} of {_GENERATED_THINGS}",
    }


def main() -> None:
    parts = {part.__name__: part for part in (heads, refusals, sizes, generated)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--heads", nargs="+", metavar="NAME", help="default: all")
    args = parser.parse_args()
    sys.path.insert(0, str(args.shared / "judge"))
    paths = [
        path for path in sorted((args.shared / "heads").glob("*.blend")) if path.stem in (args.heads or [path.stem])
    ]
    with quiet_terminal() as terminal:
        register()
        for name in args.only:
            for row in parts[name](paths):
                terminal.result(json.dumps(row))


if __name__ == "__main__":
    main()
    os._exit(0)  # bpy can hang in a normal exit
