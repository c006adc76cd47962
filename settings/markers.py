"""Landmark markers: those saved on an object, how they are shown, and those being placed."""

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    IntVectorProperty,
    PointerProperty,
    StringProperty,
)

from .root import FacewrightScene


class LandmarksOption:
    landmarks: StringProperty(
        name="Landmarks",
        description="Read the 14 landmarks from this JSON file",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )


class FacewrightMarker(bpy.types.PropertyGroup):
    """Tied to a triangle, so that it survives sculpting and applied transforms; `location` serves once that is gone."""

    location: FloatVectorProperty(name="Location", description="Read the place in the object's own space")
    polygon: IntProperty(name="Face", description="Read which face the marker is tied to; -1 for none", default=-1)
    corners: IntVectorProperty(name="Corners", description="Read the three vertices of that face that carry it")
    weights: FloatVectorProperty(name="Weights", description="Read each corner's share")
    height: FloatProperty(name="Height", description="Read the height above the triangle, relative to its size")
    by_hand: BoolProperty(name="By Hand", description="Keep this marker when landmarks are found again")
    doubtful: BoolProperty(name="Doubtful", description="Check this marker: it was found with low confidence")


class FacewrightMarkers(bpy.types.PropertyGroup):
    version: IntProperty(name="Version", description="Read the format that the markers were saved in")
    points: CollectionProperty(type=FacewrightMarker)


class FacewrightMarkerTools(bpy.types.PropertyGroup):
    show: BoolProperty(name="Show Markers", description="Show the selected head's markers", default=True)
    labels: BoolProperty(name="Labels", description="Write each marker's name beside it", default=True)
    mirror: BoolProperty(name="Mirror Drags", description="Move the opposite marker too when one is dragged")


class FacewrightMarkerPreview(bpy.types.PropertyGroup):
    """A drag or the guide's clicks so far. Kept on the window manager: nothing reaches the object until they end."""

    guiding: BoolProperty(name="Guiding", description="See whether landmarks are being placed by hand")
    points: CollectionProperty(type=FacewrightMarker)  # in world space


def register() -> None:
    bpy.types.Object.facewright_markers = PointerProperty(type=FacewrightMarkers)
    bpy.types.WindowManager.facewright_preview = PointerProperty(type=FacewrightMarkerPreview)
    FacewrightScene.markers = PointerProperty(type=FacewrightMarkerTools)


def unregister() -> None:
    del FacewrightScene.markers
    bpy.context.window_manager.property_unset("facewright_preview")
    del bpy.types.WindowManager.facewright_preview
    del bpy.types.Object.facewright_markers
