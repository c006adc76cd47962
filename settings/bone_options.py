"""The options of the bone operators, declared once for them and for the panel's copies in the scene."""

import bpy
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, PointerProperty, StringProperty

from .reference_options import ReferenceOptions
from .root import FacewrightScene

MAX_NEW_BONES = 256


class BindOptions:
    influences: IntProperty(
        name="Influences", description="Let at most this many bones move one vertex", default=4, min=1, max=12
    )
    head_bone: StringProperty(
        name="Head Bone",
        description="Add the bones under this bone of the character's armature; empty finds it from the weights",
    )


class SkeletonOptions(BindOptions):
    face_bones: EnumProperty(
        name="Bones",
        description="Choose which of the reference's bones to add",
        items=(
            ("ALL", "All", "Add every bone of the reference"),
            ("EYES_JAW", "Eyes and Jaw", "Add only the two eye bones and the jaw"),
            ("EYES", "Eyes", "Add only the two eye bones"),
        ),
    )
    take_face_weights: BoolProperty(
        name="Take Over Face Weights",
        description="Also share out the weights of the character's own face bones, which then no longer move the face",
    )


class PoseOptions:
    only_bones: StringProperty(
        name="Only Bones", description="Pose only these bones, given as names with commas between; empty poses all"
    )
    scale: EnumProperty(
        name="Scale",
        description="Choose how bones may scale",
        items=(
            ("FREE", "Free", "Scale each axis on its own, which fits best"),
            ("UNIFORM", "Uniform", "Scale evenly, for engines that cannot shear a child bone"),
            ("NONE", "None", "Only move and turn the bones"),
        ),
    )
    threshold: FloatProperty(
        name="Threshold",
        description="Stop once the RMS error is below this many millimetres",
        default=0.003,
        min=0,
        max=1000,
        precision=3,
    )
    iterations: IntProperty(
        name="Iterations", description="Stop after this many steps for each pose", default=300, min=1, max=10000
    )


class FitOptions(PoseOptions):
    space: EnumProperty(
        name="Space",
        description="Choose how a target is laid over the skinned mesh",
        items=(
            ("AUTO", "Automatic", "Take whichever lies closest; lay a face that is far away over by its landmarks"),
            ("WORLD", "World", "Take the target where it stands"),
            ("LOCAL", "Local", "Take the target as if it had the skinned mesh's transform"),
        ),
    )


class StartOptions(ReferenceOptions):
    blend: IntProperty(
        name="Blend", description="Blend this many of the best matches into the starting head", default=3, min=1, max=16
    )
    shaping_bones: BoolProperty(
        name="Shaping Bones",
        description="Add bones for skull, nose, cheeks and neck, which bones made for expressions cannot shape",
        default=True,
    )
    save_as: StringProperty(
        name="Save As",
        description="Also add the new head to the library under this name, with its base pose",
        options={"SKIP_SAVE"},
    )
    overwrite: BoolProperty(name="Overwrite", description="Replace a reference of that name", options={"SKIP_SAVE"})


class BakeOptions(BindOptions, PoseOptions):
    bones: IntProperty(
        name="New Bones",
        description="Make this many bones and solve their weights; 0 uses the armature that is there",
        min=0,
        max=MAX_NEW_BONES,
    )
    correctives: BoolProperty(name="Corrective Keys", description="Keep what the bones miss as small shape keys")
    drop_keys: BoolProperty(name="Drop Keys", description="Delete the shape keys once they are baked")


class TransitionOptions:
    poses: StringProperty(
        name="Poses",
        description="Pass through these pose markers or actions, with commas between; empty goes to the present pose",
    )
    frames: IntProperty(name="Frames", description="Take this many frames in all", default=24, min=2, max=100_000)
    easing: EnumProperty(
        name="Easing",
        description="Choose the pace from each pose to the next",
        items=(
            ("SMOOTH", "Smooth", "Start and stop gently"),
            ("LINEAR", "Linear", "Keep an even pace"),
            ("IN", "Ease In", "Start gently"),
            ("OUT", "Ease Out", "Stop gently"),
        ),
    )


class FacewrightSkeletonOptions(SkeletonOptions, bpy.types.PropertyGroup):
    pass


class FacewrightFitOptions(FitOptions, StartOptions, bpy.types.PropertyGroup):
    pass


class FacewrightBakeOptions(BakeOptions, bpy.types.PropertyGroup):
    pass


class FacewrightTransitionOptions(TransitionOptions, bpy.types.PropertyGroup):
    pass


def register() -> None:
    FacewrightScene.skeleton = PointerProperty(type=FacewrightSkeletonOptions)
    FacewrightScene.fit = PointerProperty(type=FacewrightFitOptions)
    FacewrightScene.bake = PointerProperty(type=FacewrightBakeOptions)
    FacewrightScene.transition = PointerProperty(type=FacewrightTransitionOptions)
    FacewrightScene.selected_bones_only = BoolProperty(
        name="Selected Bones Only", description="Let Fit Bones and Bake to Bones pose only the bones that are selected"
    )
