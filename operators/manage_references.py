"""List, rename, retag and remove references."""

from typing import TYPE_CHECKING

import bpy
from bpy.props import StringProperty
from bpy.types import Context, Event

from ..formats.name_lists import join_names, split_names
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, ready
from .library_operator import LibraryOperator, attributes_of, show_library
from .reference_choice import open_library
from .runner import Report, Status

if TYPE_CHECKING:
    from ..formats.library.folders import Library


class FACEWRIGHT_OT_list_references(LibraryOperator):
    """Read the library, and list every reference in it"""

    bl_idname = "facewright.list_references"
    bl_label = "List References"

    name: StringProperty(
        name="Name", description="Report only this reference, with the names of its keys", options={"SKIP_SAVE"}
    )

    def read(self, context: Context) -> Steps["Library"]:
        return ready(open_library(self.library, verify=True))

    def write(self, context: Context, result: "Library") -> Report:
        card = result[self.name].card if self.name else None
        rows = show_library(context, result, card.name if card else "")
        shown = [{**row, "key_names": card.keys} for row in rows if row["name"] == card.name] if card else rows
        own = sum(not row["starter"] for row in rows)
        return {
            "summary": f"{len(rows) - own} starter heads, and {own} of your own in {result.folder}",
            "folder": str(result.folder),
            "references": shown,
            "warnings": result.warnings,
        }


class _OneReference(LibraryOperator):
    name: StringProperty(name="Name", description="Name the reference to change", options={"SKIP_SAVE"})

    def read(self, context: Context) -> Steps["Library"]:
        if not self.name.strip():
            raise FacewrightError("Name the reference to change")
        return ready(open_library(self.library))


class FACEWRIGHT_OT_edit_reference(_OneReference):
    """Change the name, the attributes or the credit of one of your references"""

    bl_idname = "facewright.edit_reference"
    bl_label = "Edit Reference"

    new_name: StringProperty(name="Name", description="Give it this name", options={"SKIP_SAVE"})
    attributes: StringProperty(
        name="Attributes",
        description="Replace all its attributes with these, such as: age=old, hero",
        options={"SKIP_SAVE"},
    )
    tag: StringProperty(name="Tag", description="Add or change these attributes", options={"SKIP_SAVE"})
    untag: StringProperty(name="Untag", description="Remove the attributes of these names", options={"SKIP_SAVE"})
    credit: StringProperty(name="Credit", description="Say who made it, and its licence", options={"SKIP_SAVE"})

    def invoke(self, context: Context | None, event: Event | None) -> Status:
        return self.execute(context) if bpy.app.background else context.window_manager.invoke_props_dialog(self)

    def draw(self, context: Context | None) -> None:
        for name in ("new_name", "attributes", "credit"):
            self.layout.prop(self, name)

    def write(self, context: Context, result: "Library") -> Report:
        old, is_set = result[self.name].card, self.properties.is_property_set
        attributes = (attributes_of(self.attributes) if is_set("attributes") else dict(old.attributes)) | attributes_of(
            self.tag
        )
        for name in attributes_of(self.untag):
            if attributes.pop(name, None) is None:
                raise FacewrightError(f'"{old.name}" has no attribute "{name}"')
        new_name, credit = (
            self.new_name if is_set("new_name") else old.name,
            self.credit if is_set("credit") else old.credit,
        )
        card = result.edit(old.name, new_name, attributes, credit).card
        _follow(context, old.name, [card.name])
        show_library(context, result, card.name)
        return {"summary": f'Saved "{card.name}"', "name": card.name, "attributes": card.attributes}


class FACEWRIGHT_OT_remove_reference(_OneReference):
    """Delete one of your references from the library folder"""

    bl_idname = "facewright.remove_reference"
    bl_label = "Remove Reference"

    def invoke(self, context: Context | None, event: Event | None) -> Status:
        if bpy.app.background:
            return self.execute(context)
        message = f'The file of "{self.name}" is deleted. This cannot be undone.'
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Remove", icon="WARNING"
        )

    def write(self, context: Context, result: "Library") -> Report:
        name = result.remove(self.name).card.name
        _follow(context, name, [])
        show_library(context, result)
        return {"summary": f'Removed "{name}"', "name": name}


def _follow(context: Context, old: str, new: list[str]) -> None:
    """Keep the panel's choice from naming a reference that is gone."""
    options = context.scene.facewright.rig
    if old in (names := split_names(options.reference)):
        options.reference = join_names(each for name in names for each in (new if name == old else [name]))


CLASSES = (FACEWRIGHT_OT_list_references, FACEWRIGHT_OT_edit_reference, FACEWRIGHT_OT_remove_reference)
