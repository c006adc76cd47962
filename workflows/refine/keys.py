"""After sculpting a key: mirror it, rebuild what derives from it, or scale it."""

from bpy.types import Context

from ...bridge.character import face_meshes, keys_of, main_mesh, require_main_mesh
from ...bridge.keys.key_changes import set_strength
from ...bridge.keys.shape_keys import require_short_names
from ...bridge.records.scan_state import key_names
from ...settings.root import Report
from ...solver.anatomy.face import Face
from ...solver.edit.refine import mirrored
from ...solver.errors import FacewrightError
from ...solver.keys.names import driving_keys
from ...solver.keys.spelling import partner
from ...solver.steps import Progress, Steps, within
from ..workflow import Workflow
from .rigged_face import RiggedFace


class MirrorKey(RiggedFace):
    def read(self, context: Context) -> None:
        name = _chosen_expression(context, self.options.key)
        other = partner(name, keys_of(main_mesh(context)).key_blocks.keys())
        if other == name:
            raise FacewrightError(
                f'"{name}" has no side to mirror: its name must hold Left or Right, or end in .L or .R'
            )
        require_short_names([other])
        super().read(context)
        self.pair = self.plain(name), self.plain(other)

    def change(self, face: Face) -> Steps[str]:
        name, other = self.pair
        own = [key for key in self.keys if name in driving_keys(key) and other not in driving_keys(key)]
        images = {key: partner(key, self.keys) for key in own}
        partners = {name: other} | {key: image for key, image in images.items() if image in self.keys}
        if not self.options.replace_edited and (kept := [image for image in partners.values() if image in self.edited]):
            raise FacewrightError(f'"{kept[0]}" was made or edited by hand: tick Replace Edited Keys to replace it')
        self.follow([name], self.edited)
        yield from within(self.rebuild([name]), 0, 0.3)
        yield Progress("Finding the opposite vertices", 0.3)
        self.keys |= mirrored(self.solver, self.keys, partners)
        # Lashes are rarely symmetric, so they follow their own lid unless they were sculpted too.
        if set(self.edited.get(name, ())) <= {self.main}:
            self.follow(list(partners.values()), {})
        self.replaced += partners.values()
        self.strengths[other] = self.strengths.get(name, 1)
        yield from self.rebuild([other])
        return f"Mirrored {name} to {other}"


class RebuildKeys(RiggedFace):
    def read(self, context: Context) -> None:
        self.key = _chosen_expression(context, self.options.key)
        super().read(context)

    def change(self, face: Face) -> Steps[str]:
        name, replace_edited = self.plain(self.key), self.options.replace_edited
        spared = [] if replace_edited else [obj for obj in self.edited.get(name, ()) if obj != self.main]
        self.follow([name], {name: spared})
        yield from self.rebuild([name], replace_edited)
        self.warnings += [f'Kept {name} on "{obj}", where it was made or edited by hand' for obj in spared]
        return f"Rebuilt from {name}"


class SetStrength(Workflow):
    needs_rest_pose = True

    def write(self, context: Context) -> Report:
        name = _chosen_expression(context, self.options.key)
        set_strength(face_meshes(context), main_mesh(context), name, self.options.strength)
        return {"summary": f"{name} is at strength {self.options.strength:.3g}"}


def _chosen_expression(context: Context, given: str) -> str:
    """The key that is given, or else the active one."""
    main = require_main_mesh(context)
    name = given or main.active_shape_key.name
    if name not in key_names(main):
        raise FacewrightError(f'"{main.name}" has no expression "{name}"' if given else "Choose an expression")
    return name
