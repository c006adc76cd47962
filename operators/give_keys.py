"""Give a rigged face's keys to a beard, new lashes or a lower level of detail."""

from typing import Any

from bpy.props import BoolProperty
from bpy.types import Context, Object

from ..bridge.character import keys_of, main_mesh, slider_keys
from ..bridge.keys.drivers import link_keys
from ..bridge.selection import selected_meshes
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, within
from .head_anatomy import read_anatomy_job
from .rigged_face import face_parts, is_level
from .runner import JobOperator, Report

_SELECT_BOTH = "Select the new meshes and the rigged head"


class FACEWRIGHT_OT_give_keys(JobOperator):
    """Give the rigged head's keys to the other selected meshes: a beard, new lashes or teeth, a level of detail"""

    bl_idname = "facewright.give_keys"
    bl_label = "Give Keys to Selected"
    needs_rest_pose = True

    replace_edited: BoolProperty(
        name="Replace Edited Keys",
        description="Also replace keys of the same names that were made or edited by hand",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if len(selected_meshes(context)) > 1 and main_mesh(context) else _SELECT_BOTH

    def read(self, context: Context) -> Steps[Any]:
        from ..bridge.keys.identity import identity_keys
        from ..bridge.keys.shape_keys import read_shapes
        from ..bridge.mesh.meshes import read_head
        from ..bridge.records.parts import read_assigned_parts
        from ..solver.edit.give import give_keys

        main, takers = main_mesh(context), _takers(context)
        if not takers:
            raise FacewrightError(f"All the selected meshes have the keys already. {_SELECT_BOTH}")
        givers = [obj for obj in face_parts(context) if obj not in takers]
        # The new meshes lie on the head as it shows, so they have its identity in them already.
        names = set(keys_of(main).key_blocks.keys()) - {key.name for key in identity_keys(main)}
        know_head, shapes = read_anatomy_job(givers), read_shapes(read_head(givers), names)
        added, assigned, main_name = read_head(takers), read_assigned_parts([*givers, *takers]), main.name

        def job() -> Steps[Any]:
            known = yield from within(know_head, 0, 0.2)
            given = yield from within(give_keys(known.head, known.anatomy, shapes, added, assigned), 0.2, 1)
            return known.head, main_name, added, given

        return job()

    def write(self, context: Context, result: Any) -> Report:
        from ..bridge.keys.shape_keys import write_shapes
        from ..bridge.mesh.meshes import objects_of
        from ..bridge.records.key_record import LEVEL_STEP, REFINE_STEP, TRANSFER_STEP

        head, main_name, added, given = result
        main = next(obj for obj in objects_of(head) if obj.name == main_name)
        step = LEVEL_STEP if given.is_skin else TRANSFER_STEP
        written = write_shapes(added, given.shapes, step, replaces=[REFINE_STEP], replace_edited=self.replace_edited)
        link_keys([main, *(obj for obj in objects_of(added) if obj.name in written.objects)], main_name, written.keys)
        return {
            "summary": f"{len(written.keys)} keys on {', '.join(written.objects) or 'no object'}, moved by {main_name}",
            "keys": written.keys,
            "objects": written.objects,
            "kept": written.kept,
            "warnings": written.warnings,
        }


def _takers(context: Context) -> list[Object]:
    main = main_mesh(context)
    others = [obj for obj in selected_meshes(context) if obj != main]
    return [obj for obj in others if slider_keys(obj) != keys_of(main) or is_level(obj)]


CLASSES = (FACEWRIGHT_OT_give_keys,)
