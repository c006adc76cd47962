"""The panel's list of what each part of the head was taken for, and of what in it needs a look."""

import bpy
from bpy.props import BoolProperty, CollectionProperty, IntProperty, StringProperty

from .root import FacewrightScene

# In the panel's order. Each identifier is the name of a solver Part.
PARTS = (
    ("SKIN", "Skin", "Deform with the expressions"),
    ("LEFT_EYE", "Left Eye", "Turn as the character's left eyeball"),
    ("RIGHT_EYE", "Right Eye", "Turn as the character's right eyeball"),
    ("UPPER_TEETH", "Upper Teeth", "Stay with the skull, as upper teeth and gums do"),
    ("LOWER_TEETH", "Lower Teeth", "Ride the jaw, as lower teeth and gums do"),
    ("TONGUE", "Tongue", "Ride the jaw and stick out"),
    ("LASHES", "Lashes", "Ride the edge of a lid, and tip over with it"),
    ("BROWS", "Brows", "Follow the forehead, and stay up in a blink"),
    ("FACIAL_HAIR", "Facial Hair", "Hang from the skin at its roots, as beards and moustaches do"),
    ("FOLLOWER", "Follows Skin", "Follow the skin underneath, as tear lines, blush and piercings do"),
    ("STILL", "Still", "Never move, as hair, glasses and clothes"),
)
AUTOMATIC = ("AUTOMATIC", "Automatic", "Let Facewright decide again")
PART_LABELS = {name: label for name, label, _ in (*PARTS, AUTOMATIC)}


class FacewrightPart(bpy.types.PropertyGroup):
    vertices: IntProperty(name="Vertices", description="See how many vertices were taken for this part")
    objects: StringProperty(name="Objects", description="See which objects hold this part")


class FacewrightFinding(bpy.types.PropertyGroup):
    text: StringProperty(name="Finding", description="See what is wrong or doubtful, and where")
    is_doubt: BoolProperty(name="Doubt", description="See whether this is a doubtful part, and not a failed check")
    remedy: StringProperty(name="Remedy", description="See which part the geometry more likely is, if any")
    place: StringProperty(name="Place", description="See which vertices of which objects it is about")


def register() -> None:
    FacewrightScene.parts = CollectionProperty(type=FacewrightPart)
    FacewrightScene.findings = CollectionProperty(type=FacewrightFinding)
