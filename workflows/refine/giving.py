"""Give a rigged face's keys to a beard, new lashes or a lower level of detail."""

from bpy.types import Context

from ...bridge.character import keys_of, require_main_mesh, slider_keys
from ...bridge.keys.drivers import link_keys
from ...bridge.keys.identity import identity_keys
from ...bridge.keys.shape_keys import read_shapes, write_shapes
from ...bridge.mesh.meshes import objects_of, read_head
from ...bridge.records.key_record import LEVEL_STEP, REFINE_STEP, TRANSFER_STEP
from ...bridge.records.parts import read_assigned_parts
from ...bridge.selection import selected_meshes
from ...formats.models import part_model
from ...settings.root import Report
from ...solver.edit.give import give_keys
from ...solver.errors import FacewrightError
from ...solver.steps import Steps, within
from ..heads import face_parts, is_level, read_anatomy_job
from ..workflow import Workflow


class GiveKeys(Workflow):
    needs_rest_pose = True

    def read(self, context: Context) -> None:
        main = require_main_mesh(context)
        others = [obj for obj in selected_meshes(context) if obj != main]
        takers = [obj for obj in others if slider_keys(obj) != keys_of(main) or is_level(obj)]
        if not takers:
            raise FacewrightError(
                "All the selected meshes have the keys already. Select the new meshes and the rigged head"
            )
        givers = [obj for obj in face_parts(context) if obj not in takers]
        # The new meshes lie on the head as it shows, so they have its identity in them already.
        names = set(keys_of(main).key_blocks.keys()) - {key.name for key in identity_keys(main)}
        self.know_head, self.shapes = read_anatomy_job(givers), read_shapes(read_head(givers), names)
        self.model = part_model()
        self.added, self.assigned, self.main = read_head(takers), read_assigned_parts([*givers, *takers]), main.name

    def solve(self) -> Steps[None]:
        self.head, anatomy, _, falloff_loops, _ = yield from within(self.know_head, 0, 0.2)
        giving = give_keys(self.head, anatomy, self.shapes, self.added, self.assigned, self.model, falloff_loops)
        self.given = yield from within(giving, 0.2, 1)

    def write(self, context: Context) -> Report:
        head, main_name, added, given = self.head, self.main, self.added, self.given
        main = next(obj for obj in objects_of(head) if obj.name == main_name)
        step = LEVEL_STEP if given.is_skin else TRANSFER_STEP
        written = write_shapes(
            added, given.shapes, step, replaces=[REFINE_STEP], replace_edited=self.options.replace_edited
        )
        link_keys([main, *(obj for obj in objects_of(added) if obj.name in written.objects)], main_name, written.keys)
        return {
            "summary": f"{len(written.keys)} keys on {', '.join(written.objects) or 'no object'}, moved by {main_name}",
            "keys": written.keys,
            "objects": written.objects,
            "kept": written.kept,
            "warnings": written.warnings,
        }
