"""Let a job see poses as Blender evaluates them, with the scene as it was whenever the job yields."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TypeVar

import bpy
from bpy.types import ID, Object

from ...bridge.armature.armatures import common_armature
from ...bridge.armature.puppet import Puppet
from ...bridge.armature.rigify import metarig_of
from ...bridge.modes import object_mode
from ...bridge.visibility import update_transforms
from ...solver.arrays import Floats
from ...solver.errors import FacewrightError
from ...solver.steps import Steps

T = TypeVar("T")


class Evaluator:
    """`stage` sets up a puppet from names. That is done at a step's first question, and undone at the step's end."""

    def __init__(self, stage: Callable[[], AbstractContextManager[Puppet]]) -> None:
        self._stage, self._undo = stage, ExitStack()
        self._puppet: Puppet | None = None

    def vertices(self, pose: Floats) -> Floats:
        """Only for the job that is being `run`."""
        if self._puppet is None:
            self._undo.enter_context(object_mode(bpy.context))
            self._puppet = self._undo.enter_context(self._stage())
        return self._puppet.vertices(pose)

    def run(self, job: Steps[T]) -> Steps[T]:
        while True:
            try:
                progress = next(job)
            except StopIteration as done:
                return done.value
            finally:
                self._puppet = None
                self._undo.close()
            yield progress


@contextmanager
def temporary_objects() -> Iterator[None]:
    """The objects, meshes and armatures that are made inside are removed again."""

    def blocks() -> set[ID]:
        return {*bpy.data.objects, *bpy.data.meshes, *bpy.data.armatures}

    before = blocks()
    try:
        yield
    finally:
        bpy.data.batch_remove(blocks() - before)


@contextmanager
def trial_copies(meshes: Sequence[Object]) -> Iterator[list[Object]]:
    """Copies of the meshes, with copies of their parents, armature and metarig, on which bones can be tried out."""
    copies: dict[Object, Object] = {}
    armature = common_armature(meshes)

    def copy_of(obj: Object) -> Object:
        if obj not in copies:
            copy = copies[obj] = obj.copy()
            bpy.context.scene.collection.objects.link(copy)
            if obj in meshes or obj.type == "ARMATURE":
                copy.data = obj.data.copy()
            if obj.parent:
                copy.parent = copy_of(obj.parent)
                copy.parent_type, copy.matrix_parent_inverse = obj.parent_type, obj.matrix_parent_inverse
            for modifier in copy.modifiers:
                if modifier.type == "ARMATURE" and modifier.object:
                    modifier.object = copy_of(modifier.object)
        return copies[obj]

    with metarig_of(armature) if armature else nullcontext() as metarig, temporary_objects():
        if armature and metarig:
            copy_of(metarig).data.rigify_target_rig = copy_of(armature)
        made = list(map(copy_of, meshes))
        update_transforms(copies.values())
        try:
            yield made
        except FacewrightError as error:
            message = str(error)
            for obj, copy in copies.items():
                message = message.replace(f'"{copy.name}"', f'"{obj.name}"')
            raise FacewrightError(message) from error
