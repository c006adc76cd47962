"""The library of references, and the panel's pickers for what to rig from and which keys to make."""

from typing import Any

from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event

from ..formats.name_lists import join_names, split_names
from ..settings.library_list import library_list
from ..settings.markers import LandmarksOption
from ..settings.reference_options import LibraryOption, MatchOptions
from ..settings.rig_options import KeyOptions
from . import needs
from .runner import JobOperator, Operator, Status, dialog, file_browser, load_workflow

# Blender keeps only pointers to the texts of a menu that is made on demand.
_key_items: list[tuple[str, str, str]] = []


class ReferenceName:
    name: StringProperty(name="Name", description="Name the reference to change", options={"SKIP_SAVE"})


class FACEWRIGHT_OT_list_references(LibraryOption, JobOperator):
    """Read the library, and list every reference in it"""

    bl_label = "List References"
    bl_options = set()
    workflow = "library.managing:ListReferences"

    name: StringProperty(
        name="Name", description="Report only this reference, with the names of its keys", options={"SKIP_SAVE"}
    )


class FACEWRIGHT_OT_match_references(LandmarksOption, KeyOptions, MatchOptions, JobOperator):
    """Score the library's references by their likeness to the selected head, and list the closest first"""

    bl_label = "Match References"
    bl_options = set()
    requires = [needs.meshes]
    workflow = "library.matching:MatchReferences"


class FACEWRIGHT_OT_add_reference(LandmarksOption, LibraryOption, JobOperator):
    """Keep a rigged head in the library, to rig other heads in its style"""

    bl_label = "Add Reference"
    bl_options = set()
    workflow = "library.adding:AddReference"

    name: StringProperty(
        name="Name", description="Name the reference; if empty, after its object or file", options={"SKIP_SAVE"}
    )
    attributes: StringProperty(
        name="Attributes", description="Tag it, to find it by later: age=old, style=toon, hero", options={"SKIP_SAVE"}
    )
    credit: StringProperty(name="Credit", description="Say who made it, and its licence", options={"SKIP_SAVE"})
    sequences: BoolProperty(
        name="Join Frame Sequences",
        description="Take numbered frames of one movement, such as smile_01 to smile_12, as one key with in-betweens",
        default=True,
    )
    overwrite: BoolProperty(
        name="Overwrite", description="Replace your reference of the same name", options={"SKIP_SAVE"}
    )
    filepath: StringProperty(
        name="Source",
        description="Add this file, or this folder of a neutral and its expressions, instead of the selection",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )
    browse: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def prompt(self, context: Context, event: Event) -> Status:
        if self.browse:
            return file_browser(self, context, event)
        self.name = load_workflow(self.workflow)(context, self.properties).reference_name(context)
        return context.window_manager.invoke_props_dialog(self, width=340, confirm_text="Add")

    def draw(self, context: Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "name")
        self.layout.prop(self, "attributes", placeholder="age=old, style=toon, hero")
        for name in ("credit", "sequences", "overwrite"):
            self.layout.prop(self, name)


class FACEWRIGHT_OT_edit_reference(ReferenceName, LibraryOption, JobOperator):
    """Change the name, the attributes or the credit of one of your references"""

    bl_label = "Edit Reference"
    bl_options = set()
    prompt = dialog
    workflow = "library.managing:EditReference"

    new_name: StringProperty(name="Name", description="Give it this name", options={"SKIP_SAVE"})
    attributes: StringProperty(
        name="Attributes",
        description="Replace all its attributes with these, such as: age=old, hero",
        options={"SKIP_SAVE"},
    )
    tag: StringProperty(name="Tag", description="Add or change these attributes", options={"SKIP_SAVE"})
    untag: StringProperty(name="Untag", description="Remove the attributes of these names", options={"SKIP_SAVE"})
    credit: StringProperty(name="Credit", description="Say who made it, and its licence", options={"SKIP_SAVE"})

    def draw(self, context: Context) -> None:
        for name in ("new_name", "attributes", "credit"):
            self.layout.prop(self, name)


class FACEWRIGHT_OT_remove_reference(ReferenceName, LibraryOption, JobOperator):
    """Delete one of your references from the library folder"""

    bl_label = "Remove Reference"
    bl_options = set()
    workflow = "library.managing:RemoveReference"

    def prompt(self, context: Context, event: Event) -> Status:
        message = f'The file of "{self.name}" is deleted. This cannot be undone.'
        return context.window_manager.invoke_confirm(
            self, event, message=message, confirm_text="Remove", icon="WARNING"
        )


class FACEWRIGHT_OT_pick_reference(Operator):
    """Rig from this reference, or go back to the best match. Shift-click to blend several"""

    bl_label = "Use Reference"
    bl_options = {"INTERNAL", "UNDO"}

    name: StringProperty(name="Name", description="Name the reference")
    extend: BoolProperty(name="Extend", description="Keep the others that are picked", options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> Status:
        self.extend = event.shift
        return self.execute(context)

    def execute(self, context: Context) -> Status:
        options, listed = context.scene.facewright.rig, library_list(context)
        picked = split_names(options.reference)
        picked = _toggled(picked if self.extend or picked == [self.name] else [], self.name)
        options.reference, options.shares, options.weight_shares = join_names(picked), "", ""
        listed.active = max(listed.references.find(self.name), 0)
        return {"FINISHED"}


def _keys(_operator: Any, context: Context) -> list[tuple[str, str, str]]:
    from ..formats.key_sets import key_sets  # loads numpy

    names = [mix.name for mixes in key_sets().values() for mix in mixes]
    names += split_names(library_list(context).key_names) if context else []
    if (items := [(name, name, "") for name in dict.fromkeys(names)]) != _key_items:
        _key_items[:] = items
    return _key_items


class FACEWRIGHT_OT_pick_key(Operator):
    """Choose a single key to make, from all sets and from the listed references"""

    bl_label = "Add Single Key"
    bl_options = {"INTERNAL", "UNDO"}
    bl_property = "key"

    key: EnumProperty(name="Key", description="Choose the key", items=_keys)

    def invoke(self, context: Context, event: Event) -> Status:
        context.window_manager.invoke_search_popup(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: Context) -> Status:
        options = context.scene.facewright.rig
        options.single_keys = join_names(dict.fromkeys([*split_names(options.single_keys), self.key]))
        if context.area:
            context.area.tag_redraw()
        return {"FINISHED"}


class FACEWRIGHT_OT_drop_key(Operator):
    """Take this key off the list of single keys to make"""

    bl_label = "Drop Single Key"
    bl_options = {"INTERNAL", "UNDO"}

    key: StringProperty(name="Key", description="Name the key")

    def execute(self, context: Context) -> Status:
        options = context.scene.facewright.rig
        options.single_keys = join_names(name for name in split_names(options.single_keys) if name != self.key)
        return {"FINISHED"}


def _toggled(names: list[str], name: str) -> list[str]:
    return [other for other in names if other != name] if name in names else [*names, name]
