"""From a neutral head to a rigged one."""

from ..settings.markers import LandmarksOption
from ..settings.rig_options import RigOptions
from . import needs
from .runner import JobOperator


class FACEWRIGHT_OT_rig_face(LandmarksOption, RigOptions, JobOperator):
    """Give the selected head its expressions as shape keys"""

    bl_label = "Rig Face"
    requires = [needs.meshes]
    workflow = "rig.rig_face:RigFace"


class FACEWRIGHT_OT_add_sample_head(JobOperator):
    """Add a neutral head with eyes, teeth, tongue, lashes and brows at the 3D cursor, and select it"""

    bl_label = "Add Sample Head"
    requires = [needs.object_mode]
    workflow = "rig.preparing:AddSampleHead"


class FACEWRIGHT_OT_make_mirror_real(JobOperator):
    """Apply the Mirror modifiers of the selected meshes, keeping their shape keys on both halves"""

    bl_label = "Make Mirror Real"
    requires = [needs.mirror_modifier]
    workflow = "rig.preparing:MakeMirrorReal"
