"""What an operator can require. Each function returns why the button is greyed, or None."""

from bpy.types import Context

from ..bridge.armature.armatures import active_armature
from ..bridge.character import NO_HEAD, character_meshes, followed_keys, has_expressions, main_mesh
from ..bridge.mesh.mirrors import mirrored
from ..bridge.records.marker_places import marked
from ..bridge.records.scan_state import ERRORS, SOLVED, TRANSFERRED, holds
from ..bridge.selection import selected_meshes


def object_mode(context: Context) -> str | None:
    return None if context.mode == "OBJECT" else "Switch to Object Mode"


def objects(context: Context) -> str | None:
    return None if context.scene.objects else "The scene is empty"


def meshes(context: Context) -> str | None:
    return None if selected_meshes(context) else "Select the head's mesh objects"


def mirror_modifier(context: Context) -> str | None:
    return None if mirrored(selected_meshes(context)) else "Select a mesh that has a Mirror modifier"


def markers(context: Context) -> str | None:
    return None if marked(selected_meshes(context)) else "Select a head whose landmarks were found or placed"


def findings(context: Context) -> str | None:
    return None if context.scene.facewright.findings else "No check has failed, and no part is doubtful"


def character(context: Context) -> str | None:
    # The first test is enough nearly always, and spares every redraw a walk through the scene.
    return None if any(map(has_expressions, selected_meshes(context))) or character_meshes(context) else NO_HEAD


def head_and_others(context: Context) -> str | None:
    both = len(selected_meshes(context)) > 1 and main_mesh(context)
    return None if both else "Select the new meshes and the rigged head"


def follower(context: Context) -> str | None:
    follows = context.active_object and followed_keys(context.active_object)
    return None if follows else "Make a mesh active that follows another's sliders: Give Keys makes it do so"


def armature(context: Context) -> str | None:
    active = active_armature(context)
    return None if active and active.pose.bones else "Select an armature, or a mesh that one moves"


def recipe(context: Context) -> str | None:
    return None if context.scene.facewright.scans.recipe else "The recipe is empty"


def split(context: Context) -> str | None:
    return None if holds(main_mesh(context), TRANSFERRED) else "Split Scans first"


def scan_errors(context: Context) -> str | None:
    return None if holds(main_mesh(context), ERRORS) else "Split Scans first"


def solved_keys_shown(context: Context) -> str | None:
    return "Switch back to the solved keys first" if holds(main_mesh(context), SOLVED) else None


def heat_map(context: Context) -> str | None:
    return None if context.scene.facewright.scans.before_heat_map else "No error is shown"


def painting(context: Context) -> str | None:
    return None if context.scene.facewright.scans.before_painting else "No mask is being painted"
