"""Face bones: the skeleton, poses that are solved for it, and transitions between them."""

from bpy.props import BoolProperty, StringProperty

from ..settings.bone_options import BakeOptions, FitOptions, SkeletonOptions, StartOptions, TransitionOptions
from ..settings.markers import LandmarksOption
from ..settings.reference_options import ReferenceOptions
from . import needs
from .runner import JobOperator, file_browser


class FACEWRIGHT_OT_add_skeleton(LandmarksOption, SkeletonOptions, ReferenceOptions, JobOperator):
    """Give the selected head face bones and skin weights, under its own head bone if it has an armature"""

    bl_label = "Add Skeleton"
    requires = [needs.meshes]
    workflow = "bones.skeleton:AddSkeleton"


class FACEWRIGHT_OT_fit_bones(FitOptions, StartOptions, JobOperator):
    """Pose the active mesh's bones to look like each other selected mesh, as an action with a marker for each"""

    bl_label = "Fit Bones"
    requires = [needs.meshes]
    workflow = "bones.fitting:fit_bones"

    from_library: BoolProperty(
        name="From Library",
        description="Take all that is selected as one face, and pose a new head from the library to look like it",
        options={"SKIP_SAVE"},
    )
    landmarks: StringProperty(
        name="Landmarks",
        description="Read the target's 14 landmarks from this JSON file",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )


class FACEWRIGHT_OT_bake_bones(BakeOptions, JobOperator):
    """Solve a bone pose for every shape key, and turn the keys' animation into a bone action"""

    bl_label = "Bake to Bones"
    requires = [needs.character]
    workflow = "bones.baking:BakeBones"


class FACEWRIGHT_OT_set_base_pose(JobOperator):
    """Make the present pose the one that fits, bakes and transitions start from"""

    bl_label = "Set Base Pose"
    requires = [needs.armature]
    workflow = "bones.transitions:SetBasePose"

    clear: BoolProperty(name="Clear", description="Make the rest pose the base pose again", options={"SKIP_SAVE"})


class FACEWRIGHT_OT_make_transition(TransitionOptions, JobOperator):
    """Write an action that goes from the base pose to the present pose, or through named poses"""

    bl_label = "Make Transition"
    requires = [needs.armature]
    workflow = "bones.transitions:MakeTransition"


class FACEWRIGHT_OT_render_transition(JobOperator):
    """Render the armature's action, through the scene's camera or else from in front of what moves"""

    bl_label = "Render Transition"
    requires = [needs.armature]
    prompt = file_browser
    workflow = "bones.transitions:RenderTransition"

    filepath: StringProperty(
        name="Output",
        description="Write this .mp4 video, or numbered frames named after this .png",
        subtype="FILE_PATH",
    )
    filter_glob: StringProperty(default="*.mp4;*.png", options={"HIDDEN"})
