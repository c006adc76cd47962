"""Sample animation in a temporary scene, without deforming meshes and without changing the current frame."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...solver.animation.clips import Joint, Samples
from ...solver.arrays import Floats
from ..character import keys_of
from ..keys.drivers import driver_of
from ..visibility import change


def evaluated_at(objects: Sequence[Object], frames: Iterable[float]) -> Iterator[Any]:
    """A dependency graph at each frame, in which these objects' transforms, poses and key values are evaluated.

    Meshes stay out of the temporary scene: an empty's driver reads their transforms and key values, so that only
    those are evaluated.
    """
    with ExitStack() as undo:
        scene, empty = bpy.data.scenes.new("Facewright"), bpy.data.objects.new("Facewright", None)
        undo.callback(bpy.data.batch_remove, [scene, empty])
        scene.render.fps, scene.render.fps_base = bpy.context.scene.render.fps, bpy.context.scene.render.fps_base
        scene.collection.objects.link(empty)
        driver = empty.driver_add("location", 0).driver
        driver.type = "SUM"
        for obj in objects:
            change(undo, obj, "hide_viewport", False)
            if obj.type != "MESH":
                scene.collection.objects.link(obj)
                continue
            variable = driver.variables.new()
            variable.type, variable.targets[0].id = "TRANSFORMS", obj
            blocks = keys_of(obj).key_blocks if keys_of(obj) else ()
            for key in (key for index, key in enumerate(blocks) if index == len(blocks) - 1 or driver_of(key)):
                target = driver.variables.new().targets[0]
                target.id_type, target.id, target.data_path = "KEY", key.id_data, key.path_from_id("value")
        for frame in frames:
            scene.frame_set(math.floor(frame), subframe=frame - math.floor(frame))
            yield scene.view_layers[0].depsgraph


def sample(objects: Sequence[Object], frames: Floats, transforms: bool = True) -> Samples:
    """A key that is muted has weight 0."""
    keyed = [obj for obj in objects if keys_of(obj) and keys_of(obj).use_relative]
    placed = list(objects) if transforms else []
    worlds = np.empty((len(frames), len(placed), 4, 4), np.float32)
    poses = {obj: np.empty((len(frames), len(obj.pose.bones), 4, 4), np.float32) for obj in placed if obj.pose}
    values = {obj: np.empty((len(frames), len(keys_of(obj).key_blocks)), np.float32) for obj in keyed}
    lenses = {obj: np.empty(len(frames)) for obj in placed if obj.type == "CAMERA"}
    for row, graph in enumerate(evaluated_at(objects, map(float, frames))):
        for column, obj in enumerate(placed):
            worlds[row, column] = obj.evaluated_get(graph).matrix_world
        for obj, pose in poses.items():
            obj.evaluated_get(graph).pose.bones.foreach_get("matrix", pose[row].ravel())
        for obj, value in values.items():
            keys_of(obj).evaluated_get(graph).key_blocks.foreach_get("value", value[row])
        for obj, lens in lenses.items():
            lens[row] = obj.data.evaluated_get(graph).lens
    matrices = {Joint(obj.name): worlds[:, column] for column, obj in enumerate(placed)}
    for obj, pose in poses.items():
        matrices |= {Joint(obj.name, bone.name): pose[:, i].swapaxes(1, 2) for i, bone in enumerate(obj.pose.bones)}
    weights = {
        obj.name: {key.name: value[:, i] * (not key.mute) for i, key in enumerate(keys_of(obj).key_blocks) if i}
        for obj, value in values.items()
    }
    return Samples(matrices, weights, {obj.name: lens for obj, lens in lenses.items()})
