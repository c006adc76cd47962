"""Bones beside Dem Bones and Adam, on the mesh as Blender evaluates it.

python tools/run.py facewright.benchmarks.bones SHARED [--only recover fixed free take start jaw]
"""

import argparse
import importlib
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Quaternion

from .. import register
from ..bridge.animation.actions import Curve, write_action
from ..bridge.armature.attaching import attach_skeleton
from ..bridge.armature.puppet import evaluated_vertices
from ..bridge.files.scene_files import clear_scene, open_scene
from ..bridge.keys.shape_keys import write_shapes
from ..bridge.mesh.meshes import add_mesh_object, mesh_of, read_head, triangles
from ..cli.calls import call
from ..cli.terminal import quiet_terminal
from ..formats.library.folders import average_reference
from ..formats.takes import read_take
from ..settings.root import Report
from ..solver.arrays import Floats, norm, transformed
from ..solver.geometry.proximity import ProximityQuery
from ..solver.head import Shapes
from ..solver.keys.names import ARKIT
from ..solver.skinning.armature import ArmatureState
from ..solver.skinning.grafting import Attachment
from ..solver.skinning.posing import PoseSettings, solve_poses
from ..solver.skinning.skin import Skin, rms
from ..solver.steps import finish
from . import bones_peers as peers

_RANDOM_POSES, _TAKE_FRAMES = 8, 4000
_TO_METRES = np.diag([1e-3, 1e-3, 1e-3, 1])


def timed(
    operator: str, objects: Sequence[Object], active: Object | None = None, **options: Any
) -> tuple[Report, float]:
    started = time.perf_counter()
    return call(operator, objects, active, **options), time.perf_counter() - started


def at_frames(objects: Sequence[Object], frames: Sequence[int]) -> Floats:
    shown = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        shown.append(evaluated_vertices(objects))
    return np.array(shown)


def marked(objects: Sequence[Object], report: Report, names: Sequence[str]) -> Floats:
    return at_frames(objects, [report["poses"][name]["frame"] for name in names])


def open_head(shared: Path, name: str, with_keys: bool = False) -> tuple[dict[str, Any], list[Object]]:
    path = shared / "heads" / f"{name}.blend"
    importlib.import_module("artist").open_with_keys(path) if with_keys else open_scene(path)
    truth = importlib.import_module("judge").load_head(path.with_suffix(".truth.npz"))
    return truth, [bpy.data.objects[name] for name in truth["objects"].tolist()]


def add_starter_head() -> Object:
    clear_scene()
    reference = average_reference()
    assert reference.skeleton
    head = add_mesh_object("Starter", reference.face.vertices / 1000, reference.face.triangles)
    attach_skeleton([head], reference.skeleton.transformed(_TO_METRES), Attachment(12))
    return head


def head_names(shared: Path) -> list[str]:
    return sorted(path.stem for path in (shared / "heads").glob("*.blend"))


def recover(shared: Path) -> Iterator[str]:
    """Every face bone moved by up to 3 mm, turned by up to 15 degrees and scaled by up to 10%, on each axis."""
    for name, root in (("rocketbox-man", "Bip01 Head"), ("starter", "head")):
        mesh = add_starter_head() if name == "starter" else open_head(shared, name)[1][0]
        armature, random, rest = mesh.find_armature(), np.random.default_rng(0), evaluated_vertices([mesh])
        bones, targets = armature.pose.bones[root].children_recursive, []
        for number in range(_RANDOM_POSES):
            for bone in bones:
                move, turn, grow = random.uniform(-1, 1, (3, 3))
                bone.location, bone.scale = 0.003 * move / armature.scale.x, 1 + 0.1 * grow
                bone.rotation_quaternion = Quaternion(np.radians(15) * turn)
            targets.append(add_mesh_object(f"pose{number}", evaluated_vertices([mesh]), triangles(mesh_of(mesh))))
        for bone in bones:
            bone.matrix_basis.identity()
        report, seconds = timed("fit_bones", [mesh, *targets], mesh)
        wanted = np.array([evaluated_vertices([target]) for target in targets])
        face = norm(wanted - rest).max(0) > 1e-5
        errors = [1000 * rms(miss[face]) for miss in marked([mesh], report, [t.name for t in targets]) - wanted]
        yield (
            f"{name}, {len(bones)} bones: from {1000 * rms((wanted - rest)[:, face]):.2f} mm to at worst "
            f"{max(errors):.4f} mm RMS over the vertices that move, {seconds / _RANDOM_POSES:.2f} s a pose"
        )


def fixed(shared: Path) -> Iterator[str]:
    """The average starter head's 52 ARKit keys on its own weights."""
    head, reference = add_starter_head(), average_reference()
    vertices, skeleton = reference.face.vertices, reference.skeleton
    assert skeleton
    offsets = np.array([reference.shapes.dense(name, len(vertices)) for name in ARKIT])
    shapes = Shapes.from_dense(dict(zip(ARKIT, offsets, strict=True)))
    write_shapes(read_head([head]), shapes.turned(_TO_METRES), "transfer")
    report, seconds = timed("bake_bones", [head])
    error = rms(1000 * marked([head], report, ARKIT) - vertices - offsets)
    yield f"Bake to Bones, all of it (head still, teeth and eyes rigid): {error:.3f} mm, {seconds:.3f} s"

    started = time.perf_counter()
    skin = Skin(ArmatureState.at_rest(skeleton), vertices, skeleton.weights)
    solved = finish(solve_poses(skin, skin.goal(shapes.rows, shapes.deltas), PoseSettings(0.003)))
    seconds, error = time.perf_counter() - started, rms(skin.offsets(solved.poses) - offsets)
    yield f"its solver, every bone free as for the peers: {error:.3f} mm, {seconds:.3f} s"

    weights = skeleton.weights[:, skin.mass > 0].toarray()
    for name, result in (
        ("Dem Bones", peers.dem_bones_poses(vertices, offsets, reference.face.triangles.tolist(), weights)),
        ("Adam", peers.adam_poses(vertices, offsets, weights)),
    ):
        error = rms(peers.shown_by_blender(vertices, result) - vertices - offsets)
        yield f"{name}: {error:.3f} mm, {result.seconds:.3f} s"
    yield f"({len(vertices):,} vertices, {weights.shape[1]} bones with weights, keys of {rms(offsets):.2f} mm RMS)"


def free(shared: Path) -> Iterator[str]:
    """40 new bones with 4 influences on the skin of ict-separate."""
    truth, (skin, *_) = open_head(shared, "ict-separate", with_keys=True)
    count, names = len(skin.data.vertices), list(truth["artist"])
    vertices, offsets = truth["vertices"][:count].astype(float), np.array(list(truth["artist"].values()))[:, :count]
    report, seconds = timed("bake_bones", [skin], bones=40)
    error = rms(transformed(truth["world_to_truth"], marked([skin], report, names)) - vertices - offsets)
    yield f"Bake to Bones: {error:.3f} mm, {seconds:.2f} s"
    result = peers.dem_bones_rig(vertices, offsets, [polygon.vertices[:] for polygon in skin.data.polygons], 40)
    theirs = rms(peers.shown_by_blender(vertices, result) - vertices - offsets)
    yield f"Dem Bones: {theirs:.3f} mm, {result.seconds:.2f} s, {result.weights.shape[1]} bones {result.note}"
    yield f"ratios: {error / theirs:.2f} of its error in {seconds / result.seconds:.2f} of its time"


def take(shared: Path) -> Iterator[str]:
    """The real take, played there and back until it is long enough, on all of ict-separate with our own keys."""
    channels = read_take(shared / "takes" / "live-link-face.csv").channels
    frames, probes = np.arange(1.0, _TAKE_FRAMES + 1), range(200, 320)
    for bones in (0, 40):
        truth, meshes = open_head(shared, "ict-separate")
        call("rig_face", meshes)
        if not bones:
            call("add_skeleton", meshes)
        keys: Any = meshes[0].data.shape_keys
        tracks = {
            key: np.resize(np.r_[channels[key.name], channels[key.name][::-1]], _TAKE_FRAMES)
            for key in keys.key_blocks
            if key.name in channels
        }
        write_action(keys, "Take", [Curve(key.path_from_id("value"), frames, track) for key, track in tracks.items()])
        rest, wanted = truth["vertices"], transformed(truth["world_to_truth"], at_frames(meshes, probes))
        seconds = timed("bake_bones", meshes, bones=bones)[1]
        shown = transformed(truth["world_to_truth"], at_frames(meshes, probes))
        jitter = rms(np.diff(shown, 2, axis=0)) / rms(np.diff(wanted, 2, axis=0))
        yield (
            f"{f'{bones} new bones' if bones else 'starter skeleton'}: {seconds:.1f} s, "
            f"from {rms(wanted - rest):.2f} to {rms(shown - wanted):.2f} mm, acceleration {jitter:.2f} of the keys'"
        )


def start(shared: Path) -> Iterator[str]:
    """The mean distance from the skin that shows from the front to the library's head, by area."""
    for name in head_names(shared):
        truth, meshes = open_head(shared, name)
        report, seconds = timed("fit_bones", meshes, from_library=True)
        head, seen, distances = bpy.data.objects[report["object"]], truth["visible_area"] > 0, []
        for position in ("REST", "POSE"):
            head.find_armature().data.pose_position = position
            surface = ProximityQuery(
                transformed(truth["world_to_truth"], evaluated_vertices([head])), triangles(mesh_of(head))
            )
            gaps = surface.closest(truth["vertices"][seen])[2]
            distances.append(np.average(gaps, weights=truth["visible_area"][seen]))
        before, after = distances
        yield (
            f"{name}: from {before:.2f} to {after:.2f} mm ({after / before:.2f}); "
            f"by the operator's own RMS {report['error_after'] / report['error_before']:.2f}; {seconds:.1f} s"
        )


def jaw(shared: Path) -> Iterator[str]:
    """The jaw bone turned by 15 degrees, scored by the judge's measures of jawOpen."""
    measures = importlib.import_module("measures")
    for name in head_names(shared):
        truth, meshes = open_head(shared, name)
        report, seconds = timed("add_skeleton", meshes)
        armature = bpy.data.objects[report["armature"]]
        bone = armature.pose.bones[report["key_bones"]["jaw"]]
        frame = truth["world_to_truth"] @ np.array(armature.matrix_world @ bone.bone.matrix_local)
        bone.rotation_quaternion = Quaternion(np.linalg.inv(frame)[:3, 0].tolist(), np.radians(15))
        opened = {"jawOpen": transformed(truth["world_to_truth"], evaluated_vertices(meshes)) - truth["vertices"]}
        limits = {key: measures.LIMITS[key] for key in ("wrong_lip_pct", "wrong_jaw_pct", "webbed_pct", "jaw_gap_mm")}
        scores = measures.score(truth, opened, limits)
        yield f"{name}: {'FAILS' if measures.failures(scores, limits) else 'clean'} {scores}, {seconds:.1f} s"


def main() -> None:
    parts: dict[str, Callable[[Path], Iterator[str]]] = {
        f.__name__: f for f in (recover, fixed, free, take, start, jaw)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    sys.path.append(str(args.shared / "judge"))
    with quiet_terminal() as terminal:
        register()
        for name in args.only:
            terminal.result(f"{name}: {parts[name].__doc__}")
            for line in parts[name](args.shared):
                terminal.result(f"  {line}")
    os._exit(0)  # bpy can hang in a normal exit


if __name__ == "__main__":
    main()
