"""After sculpting a key: mirror it, rebuild what derives from it, or scale it."""

from typing import Any

from bpy.props import BoolProperty, FloatProperty, StringProperty
from bpy.types import Context

from ..bridge.character import face_meshes, keys_of, main_mesh
from ..settings.expressions import STRENGTH_LIMITS
from ..solver.errors import FacewrightError
from ..solver.keys.names import driving_keys
from ..solver.keys.spelling import partner
from ..solver.steps import Progress, Steps, ready, within
from .rigged_face import RefineOperator, RiggedFace
from .runner import Report


class _OnOneKey:
    key: StringProperty(name="Key", description="Work on this key, not on the active one", options={"SKIP_SAVE"})


class _MayReplace:
    replace_edited: BoolProperty(
        name="Replace Edited Keys",
        description="Also replace keys that were made or edited by hand, or came from scans",
        options={"SKIP_SAVE"},
    )


class FACEWRIGHT_OT_mirror_key(_OnOneKey, _MayReplace, RefineOperator):
    """Copy this expression to the other side of the face, and rebuild what derives from both"""

    bl_idname = "facewright.mirror_key"
    bl_label = "Mirror Expression"

    def read(self, context: Context) -> Steps[Any]:
        from ..bridge.keys.shape_keys import MAX_NAME_BYTES
        from ..solver.edit.refine import mirrored

        name, replace_edited = self.key_name(context), self.replace_edited
        other = partner(name, keys_of(main_mesh(context)).key_blocks.keys())
        if other == name:
            raise FacewrightError(
                f'"{name}" has no side to mirror: its name must hold Left or Right, or end in .L or .R'
            )
        if len(other.encode()) > MAX_NAME_BYTES:
            raise FacewrightError(f'The key name "{other}" is longer than Blender\'s {MAX_NAME_BYTES} bytes')
        name, other = self.plain_name(context, name), self.plain_name(context, other)

        def change(rigged: RiggedFace) -> Steps[None]:
            own = [key for key in rigged.keys if name in driving_keys(key) and other not in driving_keys(key)]
            images = {key: partner(key, rigged.keys) for key in own}
            partners = {name: other} | {key: image for key, image in images.items() if image in rigged.keys}
            if not replace_edited and (kept := [image for image in partners.values() if image in rigged.edited]):
                raise FacewrightError(f'"{kept[0]}" was made or edited by hand: tick Replace Edited Keys to replace it')
            rigged.follow([name], rigged.edited)
            yield from within(rigged.rebuild([name]), 0, 0.3)
            yield Progress("Finding the opposite vertices", 0.3)
            rigged.keys |= mirrored(rigged.known.anatomy.face, rigged.keys, partners)
            # Lashes are rarely symmetric, so they follow their own lid unless they were sculpted too.
            if set(rigged.edited.get(name, ())) <= {rigged.main}:
                rigged.follow(list(partners.values()), {})
            rigged.replaced += partners.values()
            rigged.strengths[other] = rigged.strengths.get(name, 1)
            yield from rigged.rebuild([other])
            rigged.summary = f"Mirrored {name} to {other}"

        return self.job(context, change)


class FACEWRIGHT_OT_rebuild_keys(_OnOneKey, _MayReplace, RefineOperator):
    """Make lashes, brows, in-betweens, correctives and visemes agree with this expression as it is now"""

    bl_idname = "facewright.rebuild_keys"
    bl_label = "Rebuild From Expression"

    def read(self, context: Context) -> Steps[Any]:
        name, replace_edited = self.plain_name(context, self.key_name(context)), self.replace_edited

        def change(rigged: RiggedFace) -> Steps[None]:
            spared = [] if replace_edited else [obj for obj in rigged.edited.get(name, ()) if obj != rigged.main]
            rigged.follow([name], {name: spared})
            yield from rigged.rebuild([name], replace_edited)
            rigged.warnings += [f'Kept {name} on "{obj}", where it was made or edited by hand' for obj in spared]
            rigged.summary = f"Rebuilt from {name}"

        return self.job(context, change)


class FACEWRIGHT_OT_set_strength(_OnOneKey, RefineOperator):
    """Scale an expression itself, on every object, so that exports and trackers get it too"""

    bl_idname = "facewright.set_strength"
    bl_label = "Set Strength"

    strength: FloatProperty(
        name="Strength", description="Scale to this multiple of the key's first size", default=1, **STRENGTH_LIMITS
    )

    def read(self, context: Context) -> Steps[Any]:
        return ready(self.key_name(context))

    def write(self, context: Context, result: str) -> Report:
        from ..bridge.keys.key_changes import set_strength

        set_strength(face_meshes(context), main_mesh(context), result, self.strength)
        return {"summary": f"{result} is at strength {self.strength:.3g}"}


CLASSES = (FACEWRIGHT_OT_mirror_key, FACEWRIGHT_OT_rebuild_keys, FACEWRIGHT_OT_set_strength)
