"""Splitting scans into keys: the recipe, the split and its review, and the keys' masks."""

from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context

from ..bridge.character import main_mesh
from ..settings.scans import MaskOptions, ReplaceOption, SourceOptions, SplitOptions
from ..workflows.scans import state
from . import needs
from .runner import JobOperator, Operator, Status, file_browser

_ONCE: Any = {"SKIP_SAVE"}


class RecipeOption:
    recipe: StringProperty(
        name="Recipe",
        description="Read the recipe from this CSV file with the columns scan, key, weight; if empty, from the panel",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )


class RecipeFile:
    filepath: StringProperty(name="Recipe", description="Use this CSV file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.csv;*.tsv;*.txt", options={"HIDDEN"})


class KeyOption:
    key: StringProperty(name="Key", description="Use this key; if empty, the head's active one", options={"SKIP_SAVE"})


class FACEWRIGHT_OT_estimate_weights(RecipeOption, SourceOptions, JobOperator):
    """Propose keys and weights for the scans that the recipe does not have yet"""

    bl_label = "Estimate Weights"
    requires = [needs.character, needs.solved_keys_shown]
    workflow = "scans.recipes:EstimateWeights"

    refine: BoolProperty(
        name="Refine", description="Fit the weights that the recipe has, instead of adding scans", options={"SKIP_SAVE"}
    )
    sparsity: FloatProperty(
        name="Sparsity",
        description="Propose a key only if it explains this share of the motion in its region; more gives fewer",
        default=0.3,
        min=0.001,
        max=0.9,
        subtype="FACTOR",
    )


class FACEWRIGHT_OT_import_recipe(RecipeFile, JobOperator):
    """Replace the panel's recipe with a CSV file that has the columns scan, key and weight"""

    bl_label = "Import Recipe"
    prompt = file_browser
    workflow = "scans.recipes:ImportRecipe"


class FACEWRIGHT_OT_export_recipe(RecipeFile, JobOperator):
    """Save the panel's recipe as a CSV file"""

    bl_label = "Export Recipe"
    bl_options = {"REGISTER"}
    requires = [needs.recipe]
    prompt = file_browser
    workflow = "scans.recipes:ExportRecipe"

    check_existing: BoolProperty(default=True, options={"HIDDEN"})


class FACEWRIGHT_OT_add_recipe_row(Operator):
    """Add a row for the same scan, with the head's active key"""

    bl_label = "Add Row"
    bl_options = {"UNDO"}

    def execute(self, context: Context) -> Status:
        settings, head = context.scene.facewright.scans, main_mesh(context)
        place = min(settings.recipe_row + 1, len(settings.recipe))
        row = settings.recipe.add()
        row.scan = settings.recipe[place - 1].scan if place else ""
        row.key = head.active_shape_key.name if head and head.active_shape_key_index else ""
        settings.recipe.move(len(settings.recipe) - 1, place)
        settings.recipe_row = place
        return {"FINISHED"}


class FACEWRIGHT_OT_remove_recipe_row(Operator):
    """Remove the chosen row of the recipe"""

    bl_label = "Remove Row"
    bl_options = {"UNDO"}
    requires = [needs.recipe]

    everything: BoolProperty(name="All Rows", description="Empty the recipe", options={"SKIP_SAVE"})

    def execute(self, context: Context) -> Status:
        settings = context.scene.facewright.scans
        if self.everything:
            settings.recipe.clear()
        else:
            settings.recipe.remove(min(settings.recipe_row, len(settings.recipe) - 1))
        settings.recipe_row = min(settings.recipe_row, len(settings.recipe) - 1)
        return {"FINISHED"}


class FACEWRIGHT_OT_split_scans(SplitOptions, RecipeOption, SourceOptions, JobOperator):
    """Make the head's keys add up to the scans, as the recipe says"""

    bl_label = "Split Scans"
    requires = [needs.character, needs.solved_keys_shown]
    workflow = "scans.splitting:SplitScans"

    masks: StringProperty(
        name="Masks",
        description="Use the masks in this folder of KEY.png or KEY.npy files",
        subtype="DIR_PATH",
        options={"SKIP_SAVE"},
    )


class FACEWRIGHT_OT_compare_keys(JobOperator):
    """Switch between the keys solved from scans and the transferred keys, under the same sliders"""

    bl_label = "Compare"
    requires = [needs.character, needs.split]
    workflow = "scans.review:CompareKeys"


class FACEWRIGHT_OT_restore_transferred(JobOperator):
    """Go back to the keys as they were before the scans"""

    bl_label = "Restore Transferred Keys"
    requires = [needs.character, needs.split]
    workflow = "scans.review:RestoreTransferred"

    single_keys: StringProperty(
        name="Keys", description="Restore only these keys, given with commas between", options={"SKIP_SAVE"}
    )
    replace_edited: BoolProperty(
        name="Replace Edited Keys", description="Also restore keys that were edited by hand since the split"
    )


class FACEWRIGHT_OT_show_scan_error(JobOperator):
    """Colour the head by how far its keys are from a scan: grey for none, through blue and yellow, to red"""

    bl_label = "Show Error"
    requires = [needs.character, needs.scan_errors]
    workflow = "scans.review:ShowScanError"

    scan: StringProperty(
        name="Scan", description="Show this scan's error; if empty, the worst of all scans", options={"SKIP_SAVE"}
    )
    scale: FloatProperty(
        name="Red At", description="Show this many millimetres of a life-size face as red", default=1, min=0.001
    )


class FACEWRIGHT_OT_hide_scan_error(Operator):
    """Remove the heat map, and give the viewport its colours back"""

    bl_label = "Hide Error"
    bl_options = {"UNDO"}
    requires = [needs.heat_map]

    def execute(self, context: Context) -> Status:
        state.hide_heat_map(context)
        return {"FINISHED"}


class FACEWRIGHT_OT_make_masks(MaskOptions, ReplaceOption, JobOperator):
    """Give each key a mask: the region that it moves, with a soft edge"""

    bl_label = "Make Masks"
    requires = [needs.character]
    workflow = "scans.masks:MakeMasks"

    single_keys: StringProperty(
        name="Keys", description="Make only these keys' masks, given with commas between", options={"SKIP_SAVE"}
    )


class FACEWRIGHT_OT_paint_mask(KeyOption, JobOperator):
    """Open the key's mask in Weight Paint, with that key shown"""

    bl_label = "Paint Mask"
    requires = [needs.character]
    workflow = "scans.masks:PaintMask"


class FACEWRIGHT_OT_finish_painting(Operator):
    """Leave Weight Paint, and put the sliders back as they were"""

    bl_label = "Finish Painting"
    bl_options = {"UNDO"}
    requires = [needs.painting]

    def execute(self, context: Context) -> Status:
        state.put_sliders_back(context)
        if context.mode == "PAINT_WEIGHT":
            bpy.ops.object.mode_set(mode="OBJECT")
        return {"FINISHED"}


class FACEWRIGHT_OT_mirror_mask(ReplaceOption, KeyOption, JobOperator):
    """Mirror the key's mask to its partner on the other side, or make a central key's mask symmetric"""

    bl_label = "Mirror Mask"
    requires = [needs.character]
    workflow = "scans.masks:MirrorMask"

    keep: EnumProperty(
        name="Keep",
        description="Choose the half that a central key's mask keeps",
        items=(("LEFT", "Left", "Copy the character's left to the right"), ("RIGHT", "Right", "Copy right to left")),
    )


class FACEWRIGHT_OT_import_masks(ReplaceOption, KeyOption, JobOperator):
    """Read masks from a folder of KEY.png or KEY.npy files, or one key's mask from a file, image, group or colour"""

    bl_label = "Import Masks"
    requires = [needs.character]
    prompt = file_browser
    workflow = "scans.mask_files:ImportMasks"

    directory: StringProperty(
        name="Folder", description="Read every KEY.png and KEY.npy in this folder", subtype="DIR_PATH", options=_ONCE
    )
    filepath: StringProperty(
        name="File", description="Read the key's mask from this image or .npy file", subtype="FILE_PATH", options=_ONCE
    )
    image: StringProperty(name="Image", description="Read the key's mask from this open image", options=_ONCE)
    vertex_group: StringProperty(name="Vertex Group", description="Copy the key's mask from this group", options=_ONCE)
    color_attribute: StringProperty(
        name="Color Attribute", description="Read the key's mask from this attribute's brightness", options=_ONCE
    )

    def draw(self, context: Context) -> None:
        self.layout.label(text="Choose no file to read the folder")
        self.layout.prop(self, "replace_painted")


class FACEWRIGHT_OT_export_masks(JobOperator):
    """Save the head's masks in a folder, one file for each key"""

    bl_label = "Export Masks"
    bl_options = {"REGISTER"}
    requires = [needs.character]
    prompt = file_browser
    workflow = "scans.mask_files:ExportMasks"

    directory: StringProperty(name="Folder", description="Write the files in this folder", subtype="DIR_PATH")
    file_format: EnumProperty(
        name="Format",
        description="Choose the kind of file",
        items=(("NPY", "NumPy", "Write the exact value of each vertex"), ("PNG", "PNG", "Paint images over the UVs")),
    )
    size: IntProperty(name="Size", description="Make images this many pixels wide", default=1024, min=16, max=4096)
    overwrite: BoolProperty(name="Overwrite", description="Replace files of the same names", options=_ONCE)


class FACEWRIGHT_OT_split_key(KeyOption, JobOperator):
    """Cut a key into two new keys that add up to it"""

    bl_label = "Split Key"
    requires = [needs.character]
    workflow = "scans.split_key:SplitKey"

    mode: EnumProperty(
        name="Cut",
        description="Choose how to cut the key",
        items=(
            ("LEFT_RIGHT", "Left and Right", "Cut along the centre line"),
            ("UPPER_LOWER", "Upper and Lower", "Cut through the middle of the motion, or between the lips or lids"),
            ("MASK", "By Mask", "Cut into what lies inside and outside a mask"),
        ),
    )
    blend: FloatProperty(
        name="Blend",
        description="Hand over from one piece to the other across this many millimetres of a life-size face",
        default=20,
        min=0,
        max=120,
    )
    vertex_group: StringProperty(
        name="Mask", description="Cut by this vertex group; if empty, by the key's own mask", options={"SKIP_SAVE"}
    )
    first_name: StringProperty(
        name="First Name", description="Call the left, upper or inside piece this", options={"SKIP_SAVE"}
    )
    second_name: StringProperty(
        name="Second Name", description="Call the right, lower or outside piece this", options={"SKIP_SAVE"}
    )
    replace_edited: BoolProperty(name="Replace Other Keys", description="Also replace other keys of the pieces' names")


@persistent
def _forget(*_: object) -> None:
    state.caches.clear()


def register() -> None:
    bpy.app.handlers.load_post.append(_forget)


def unregister() -> None:
    bpy.app.handlers.load_post.remove(_forget)
    _forget()
