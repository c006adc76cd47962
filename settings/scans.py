"""The recipe, and the options of the scan tools, declared once for the operators and for the panel's copy."""

import bpy
from bpy.props import BoolProperty, CollectionProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from .root import FacewrightScene

# Blender 4.5 marks a path that starts with // as wrong unless the property says that it can take one.
_RELATIVE = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()


class SourceOptions:
    scans: StringProperty(
        name="Scans",
        description="Read the scans from this folder of mesh files; if empty, they are objects or shape keys",
        subtype="DIR_PATH",
        options=_RELATIVE,
    )
    neutral_scan: StringProperty(
        name="Neutral Scan",
        description='Measure the other scans from this one; if empty, from a scan called "neutral" if there is one',
    )


class MaskOptions:
    soft_edge: FloatProperty(
        name="Soft Edge",
        description="Fade automatic masks out over this many millimetres of a life-size face",
        default=10,
        min=0,
        max=60,
    )
    centre_blend: FloatProperty(
        name="Centre Blend",
        description="Hand over from left to right across this many millimetres of a life-size face",
        default=40,
        min=0,
        max=120,
    )


class ReplaceOption:
    replace_painted: BoolProperty(
        name="Replace Painted Masks",
        description="Also replace masks that were painted or imported",
        options={"SKIP_SAVE"},
    )


def _weight(name: str, description: str, default: float = 1, least: float = 0) -> object:
    return FloatProperty(
        name=name, description=description, default=default, min=least, max=1e6, soft_max=100 * default
    )


class SplitOptions(MaskOptions):
    grow_masks: BoolProperty(
        name="Grow Masks",
        description="Let masks that nobody has painted follow the scans' motion beyond the transferred key's region",
        default=True,
    )
    replace_edited: BoolProperty(
        name="Replace Edited Keys", description="Also solve keys that were made or edited by hand"
    )
    scan_weight: _weight("Scans", "Make the keys add up to the scans with this weight", 10000, 0.001)
    displacement_weight: _weight("Displacement", "Hold each key to its transferred one with this weight; 0 is off")
    gradient_weight: _weight("Gradient", "Hold each key's deformation gradient with this weight; 0 is off")
    laplacian_weight: _weight("Laplacian", "Hold each key's Laplacian coordinates with this weight; 0 is off")
    mask_threshold: FloatProperty(
        name="Threshold",
        description="Keep a key where its mask is above this, and draw it to zero where the mask is below",
        default=0.05,
        min=0,
        max=0.99,
        subtype="FACTOR",
    )
    inside_weight: _weight("Inside", "Keep a key above the threshold with this weight; less gives a wider, softer edge")
    outside_weight: _weight("Outside", "Draw a key to zero below the threshold with this weight")
    cycles: IntProperty(
        name="Cycles", description="Repeat the solve, multiply, solve cycle this many times", default=2, min=0, max=20
    )


class FacewrightRecipeRow(bpy.types.PropertyGroup):
    scan: StringProperty(name="Scan", description="Name a file in the folder, an object or a shape key")
    key: StringProperty(name="Key", description="Name a key that the scan shows")
    weight: FloatProperty(
        name="Weight",
        description="Say how far the key is on in the scan",
        default=1,
        min=0,
        max=2,
        soft_max=1,
        precision=2,
    )


class FacewrightScans(SourceOptions, SplitOptions, ReplaceOption, bpy.types.PropertyGroup):
    recipe: CollectionProperty(type=FacewrightRecipeRow, name="Recipe", description="List the keys of each scan")
    recipe_row: IntProperty(name="Row", description="Choose a row of the recipe", min=0)
    # What Paint Mask and the heat map put back, and the last split's fit of each scan, as JSON.
    before_painting: StringProperty(options={"HIDDEN"})
    before_heat_map: StringProperty(options={"HIDDEN"})
    fits: StringProperty(options={"HIDDEN"})


def register() -> None:
    FacewrightScene.scans = PointerProperty(type=FacewrightScans)
