"""Measure the library: matching, adding references, blinks between 0 and 1, and a library of 1,000.

python tools/run.py facewright.benchmarks.library SHARED [--only copies sources heads size]
"""

import argparse
import importlib
import os
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from scipy.spatial.transform import Rotation

from .. import register
from ..bridge.files.scene_files import clear_scene, open_scene
from ..cli.calls import call
from ..cli.terminal import Terminal, quiet_terminal
from ..formats.key_sets import key_sets
from ..formats.library import index as library_index
from ..formats.library.folders import Library, template
from ..formats.library.references import SUFFIX, copy_reference
from ..formats.models import part_model
from ..solver.anatomy.analysis import analyse
from ..solver.anatomy.face import Face
from ..solver.arrays import Floats, norm
from ..solver.frame import LANDMARKS
from ..solver.geometry.mesh import area_vectors
from ..solver.geometry.raster import Grid, rasterise, view_turn
from ..solver.geometry.triangle_mesh import TriangleMesh
from ..solver.head import Head
from ..solver.keys.sliders import key_weight
from ..solver.library.criteria import Blending, Criteria
from ..solver.library.ranking import rank
from ..solver.steps import finish
from ..tools.remeshing import remeshed
from ..workflows.library.choice import ReferenceChoice
from .contacts import Truth

_METHODS = ("CURVES", "LANDMARKS", "VERTICES", "BOTH")
_COPIES, _WARP, _LANDMARK_NOISE = 5, 1.0, 0.7  # the last two are RMS millimetres
_VIEWS, _PIXEL, _LID_DEPTH = ((0, 0), (25, 0), (-25, 0), (0, 20)), 0.15, 4.0
_MANY = 1000


def perturbed_copy(face: Face, mesh: TriangleMesh, random: np.random.Generator) -> tuple[Head, Floats]:
    """The face's remeshed `mesh`: warped, shuffled, turned, scaled and moved, with landmarks a little off."""
    waves, phases, directions = random.normal(0, 1 / 30, (3, 8)), random.uniform(0, 7, 8), random.normal(size=(8, 3))
    turn, scale, shift = (
        Rotation.random(random_state=random).as_matrix(),
        10 ** random.uniform(-3, 0),
        random.normal(size=3),
    )
    amount = _WARP / np.sqrt(np.mean(norm(np.sin(face.vertices @ waves + phases) @ directions) ** 2))

    def placed(points: Floats) -> Floats:
        return scale * (points + amount * np.sin(points @ waves + phases) @ directions) @ turn.T + shift

    order = random.permutation(len(mesh))
    head = Head(placed(mesh.vertices)[order], np.argsort(order)[mesh.triangles], ("copy",), np.array([0, len(mesh)]))
    return head, placed(face.landmarks + random.normal(0, _LANDMARK_NOISE / np.sqrt(3), face.landmarks.shape))


def print_copies(_shared: Path, folder: Path, terminal: Terminal) -> None:
    library, random, found = Library(folder), np.random.default_rng(0), Counter[str]()
    cards = [entry.card for entry in library.entries]
    for card in cards:
        original = library.load(card.name).face
        mesh = remeshed(original.vertices, original.triangles, random.uniform(0.12, 0.3))
        for _ in range(_COPIES):
            face = finish(analyse(*perturbed_copy(original, mesh, random), part_model())).face
            profile = template().profile(face)
            best = {way: rank(face, profile, cards, Criteria(match_by=way), ())[0].card for way in _METHODS}
            found.update(way for way in _METHODS if best[way] is card)
    terminal.result(f"Of {len(cards) * _COPIES} perturbed copies, matched to their original: {dict(found)}")


def eyeball_through_lids(truth: Truth, shapes: dict[str, Floats]) -> float:
    """The most mm2 of eyeball just in front of the outside of a lid, over weights, eyes and views."""
    worst, triangles = 0.0, truth["triangles"]
    for word, side in (("Left", "L"), ("Right", "R")):
        key, centre = f"eyeBlink{word}", truth[f"opening.{side}"].mean(0)
        radius = np.ptp(truth[f"opening.{side}"][:, 0])
        outside = truth["skin"] & (truth["visible_area"] > 0) & (norm(truth["vertices"] - centre) < 1.5 * radius)
        lids, eye = triangles[outside[triangles].all(1)], triangles[truth[f"eye.{side}"][triangles].all(1)]
        skin = triangles[(truth["skin"] & (norm(truth["vertices"] - centre) < 2 * radius))[triangles].all(1)]
        facing = np.sign(area_vectors(truth["vertices"], lids)[:, 1].sum())
        grid = Grid.around(0, 0, 0.7 * radius, 0.6 * radius, _PIXEL)
        for view in _VIEWS:
            counted = np.ones(len(lids), bool)
            for weight in np.linspace(0, 1, 11):
                sliders = {name: weight * (name == key) for name in shapes}
                delta = sum(key_weight(name, sliders) * shapes[name] for name in shapes if key in name)
                seen = (truth["vertices"] - centre + delta) @ view_turn(*view).T
                front = np.flatnonzero(counted & (area_vectors(seen, lids)[:, 1] * facing > 0))
                (_, ball), (hit, lid), (_, cover) = (rasterise(seen, part, grid) for part in (eye, lids[front], skin))
                through = (ball < cover) & (lid < ball + _LID_DEPTH)
                if weight:
                    worst = max(worst, float(through.sum()) * _PIXEL**2)
                else:
                    # Skin that dips into the eyeball as the artist modelled it, at the corners and the rims.
                    counted = ~np.isin(lids, lids[front[hit[through]]]).any(1)
    return round(worst, 2)


def _meshes(path: Path) -> list[Any]:
    open_scene(path)
    return [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]


def _rigged(shared: Path, name: str, folder: Path, **options: Any) -> dict[str, Any]:
    judge, measures = (importlib.import_module(module) for module in ("judge", "measures"))
    report = call("rig_face", _meshes(shared / "heads" / f"{name}.blend"), library=str(folder), **options)
    truth = judge.load_head(shared / "heads" / f"{name}.truth.npz")
    shapes = judge.read_shapes(truth)
    scores = measures.score(truth, shapes)
    return {
        "reference": report["reference"],
        "failures": measures.failures(scores),
        **{key: scores.get(key) for key in ("likeness", "eye_open_pct", "gaze_deg")},
        "through_lids_mm2": eyeball_through_lids(truth, shapes),
    }


def print_sources(shared: Path, folder: Path, terminal: Terminal) -> None:
    importlib.import_module("artist").open_with_keys(shared / "heads" / "ict-joined.blend")
    meshes = [obj for obj in bpy.context.scene.objects if obj.type == "MESH"]
    added = call("add_reference", meshes, name="ict", library=str(folder))
    matched = call("match_references", _meshes(shared / "heads" / "ict-separate.blend"), library=str(folder))
    terminal.result(f"ict-joined added in {added['seconds']} s; repaired: {', '.join(added['repaired'])}")
    terminal.result(f"ict-separate matches {[(row['name'], row['score']) for row in matched['references'][:3]]}")
    terminal.result(f"ict-separate: {_rigged(shared, 'ict-separate', folder)}")

    clear_scene()
    source = shared / "heads" / "as-published" / "rocketbox-rigged.fbx"
    added = call("add_reference", filepath=str(source), name="rocketbox", library=str(folder))
    terminal.result(
        f"{source.name} added in {added['seconds']} s: {len(added['keys'])} keys, {len(added['renamed'])} renamed,"
        f" {added['bones']} bones; lacking {added['lacking']}; repaired: {', '.join(added['repaired'])}"
    )
    for name in ("rocketbox-man", "ict-separate", "vitruvian"):
        terminal.result(f"{name}: {_rigged(shared, name, folder, reference='rocketbox')}")


def print_heads(shared: Path, folder: Path, terminal: Terminal) -> None:
    for path in sorted(shared.glob("heads/*.blend")):
        terminal.result(f"{path.stem}: {_rigged(shared, path.stem, folder)}")
    terminal.result(f"ict-separate without in-betweens: {_rigged(shared, 'ict-separate', folder, in_betweens=False)}")


def print_size(shared: Path, folder: Path, terminal: Terminal) -> None:
    starters, wanted, random = Library(folder).entries, key_sets()["arkit"], np.random.default_rng(0)
    truth = importlib.import_module("judge").load_head(shared / "heads" / "ict-separate.truth.npz")
    head = Head(truth["vertices"].astype(float), truth["triangles"], ("head",), np.array([0, len(truth["vertices"])]))
    face = finish(analyse(head, np.array([truth["landmarks"][name] for name in LANDMARKS]), part_model())).face

    def timed(label: str, action: Callable[[], object]) -> None:
        library_index._cache.clear()  # as in a new process
        start = time.perf_counter(), time.process_time()
        action()
        terminal.result(f"{label}: {time.perf_counter() - start[0]:.3f} s, {time.process_time() - start[1]:.3f} s CPU")

    def choose(way: str = "CURVES") -> None:
        ReferenceChoice(Library(folder), Criteria(match_by=way), Blending()).choose(face, wanted)

    timed("The starter heads listed and ranked, and the best loaded", choose)
    for number in range(_MANY - len(starters)):
        card, path, _ = starters[number % len(starters)]
        card = replace(card, name=f"copy-{number}", profile=card.profile + random.normal(0, 1, card.profile.shape))
        copy_reference(path, folder / f"{card.name}{SUFFIX}", card, overwrite=False)
    timed(f"{_MANY} references with no index yet", choose)
    for way in _METHODS:
        timed(f"{_MANY} references by {way}", partial(choose, way))
    meshes, landmarks = _meshes(shared / "heads/ict-separate.blend"), shared / "heads/ict-separate.landmarks.json"
    options: dict[str, Any] = {"library": str(folder), "landmarks": str(landmarks)}
    timed("Match References, with reading and analysing the head", lambda: call("match_references", meshes, **options))


def main() -> None:
    parts = {"size": print_size, "copies": print_copies, "sources": print_sources, "heads": print_heads}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    sys.path.insert(0, str(args.shared / "judge"))
    register()
    with quiet_terminal() as terminal:
        for name in args.only:
            with tempfile.TemporaryDirectory() as folder:
                parts[name](args.shared.resolve(), Path(folder), terminal)


if __name__ == "__main__":
    main()
    os._exit(0)  # bpy can hang in a normal exit
