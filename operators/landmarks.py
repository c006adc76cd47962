"""The face's landmarks as markers, and what each piece of the head is taken for."""

from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Event

from ..settings.parts import AUTOMATIC, PARTS
from . import needs
from .marker_tools import ClicksMarkers, DragsMarker
from .runner import JobOperator, Status, file_browser


class LandmarksFile:
    filepath: StringProperty(name="File", description="Choose the landmarks' JSON file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.json", options={"HIDDEN"})


class FACEWRIGHT_OT_find_landmarks(JobOperator):
    """Find the face in the selected meshes and show its 14 landmarks as markers that can be dragged"""

    bl_label = "Find Landmarks"
    requires = [needs.meshes]
    workflow = "landmarks.markers:FindLandmarks"

    replace: BoolProperty(
        name="Replace Hand-Placed",
        description="Also replace the markers that were placed, dragged or imported",
        options={"SKIP_SAVE"},
    )


class FACEWRIGHT_OT_place_landmarks(ClicksMarkers):
    """Click the 14 landmarks in the viewport, guided by a picture of the next one"""

    bl_label = "Place by Hand"
    bl_options = {"UNDO"}
    requires = [needs.meshes]
    workflow = "landmarks.markers:PlaceLandmarks"

    points: FloatVectorProperty(
        name="Points",
        description="Give the world-space points in the landmarks' order, instead of clicking",
        size=(14, 3),
        options={"SKIP_SAVE"},
    )


class FACEWRIGHT_OT_move_landmark(DragsMarker):
    """Drag a marker along the surface"""

    bl_label = "Move Landmark"
    requires = [needs.markers]
    workflow = "landmarks.markers:MoveLandmark"

    landmark: StringProperty(name="Landmark", description="Name the marker to move, such as eye_outer.L")
    location: FloatVectorProperty(name="Location", description="Put it here, in world space", subtype="TRANSLATION")
    mirror: BoolProperty(name="Mirror", description="Move the opposite marker to its mirror image")


class FACEWRIGHT_OT_mirror_landmarks(JobOperator):
    """Copy one side's markers to the other, across the face's own middle"""

    bl_label = "Mirror Landmarks"
    requires = [needs.markers]
    workflow = "landmarks.markers:MirrorLandmarks"

    source: EnumProperty(
        name="From",
        description="Choose the character's side whose markers are right",
        items=[("L", "Left", "Copy the character's left to its right"), ("R", "Right", "Copy its right to its left")],
    )


class FACEWRIGHT_OT_clear_landmarks(JobOperator):
    """Remove the selected head's markers, so that its landmarks are found automatically again"""

    bl_label = "Clear Landmarks"
    requires = [needs.markers]
    workflow = "landmarks.markers:ClearLandmarks"


class FACEWRIGHT_OT_import_landmarks(LandmarksFile, JobOperator):
    """Set the selected head's markers from a JSON file of world-space points"""

    bl_label = "Import Landmarks"
    requires = [needs.meshes]
    prompt = file_browser
    workflow = "landmarks.markers:ImportLandmarks"


class FACEWRIGHT_OT_export_landmarks(LandmarksFile, JobOperator):
    """Write the selected head's markers to a JSON file of world-space points"""

    bl_label = "Export Landmarks"
    bl_options = {"REGISTER"}
    requires = [needs.markers]
    workflow = "landmarks.markers:ExportLandmarks"

    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def prompt(self, context: Context, event: Event) -> Status:
        self.filepath = self.filepath or "landmarks.json"
        return file_browser(self, context, event)


class FACEWRIGHT_OT_find_parts(JobOperator):
    """List what is taken for skin, eyes, teeth, tongue and lashes on the selected head"""

    bl_label = "Find Parts"
    requires = [needs.meshes]
    workflow = "landmarks.parts:FindParts"


class FACEWRIGHT_OT_select_part(JobOperator):
    """Select the geometry that is taken for this part, in Edit Mode"""

    bl_label = "Select Part"
    requires = [needs.meshes]
    workflow = "landmarks.parts:SelectPart"

    part: EnumProperty(name="Part", description="Choose the part to select", items=PARTS)


class FACEWRIGHT_OT_assign_part(JobOperator):
    """Keep the selected vertices, or in Object Mode the whole active mesh, as this part from now on"""

    bl_label = "Assign Part"
    requires = [needs.meshes]
    workflow = "landmarks.parts:AssignPart"

    part: EnumProperty(name="Part", description="Choose what the geometry is", items=(*PARTS, AUTOMATIC))


class FindingOption:
    index: IntProperty(name="Finding", description="Choose a failed check or a doubtful part, counting from 0", min=0)


class FACEWRIGHT_OT_select_finding(FindingOption, JobOperator):
    """Select the geometry that this warning is about, in Edit Mode"""

    bl_label = "Select Finding"
    requires = [needs.findings]
    workflow = "landmarks.parts:SelectFinding"


class FACEWRIGHT_OT_assign_finding(FindingOption, JobOperator):
    """Keep the geometry that this warning is about as its other likely part from now on"""

    bl_label = "Assign Likely Part"
    requires = [needs.findings]
    workflow = "landmarks.parts:AssignFinding"
