"""What the scan tools have left on a head, by name only. Light enough for panels: no numpy."""

import hashlib

from bpy.types import Context, Object

from ...solver.errors import FacewrightError
from ..character import keys_of, main_mesh, slider_keys

SCANS_STEP = "scans"
# Custom properties of a mesh.
TRANSFERRED, SOLVED, ERRORS = "facewright_transferred", "facewright_solved", "facewright_scan_errors"
HEAT_MAP = "Scan Error"
NO_HEAD = "Select a head that has shape keys: Rig Face makes them"

_MASK_PREFIX = "mask:"
_MAX_GROUP_BYTES = 63


def mask_name(key: str) -> str:
    """The vertex group of a key's mask. A name too long for Blender is cut, and marked to keep it unique."""
    name = (_MASK_PREFIX + key).encode()
    if len(name) <= _MAX_GROUP_BYTES:
        return name.decode()
    return name[: _MAX_GROUP_BYTES - 7].decode(errors="ignore") + "#" + hashlib.sha256(name).hexdigest()[:6]


def find_head(context: Context) -> Object | None:
    """The mesh with the sliders of the active object's character; failing that, of the selection's."""
    active = context.active_object
    sliders = slider_keys(active) if active else None
    if sliders is None or len(sliders.key_blocks) < 2:
        return main_mesh(context)
    return next((obj for obj in (active, *context.scene.objects) if obj and keys_of(obj) == sliders), active)


def head_mesh(context: Context) -> Object:
    """The same, for a caller whose poll has found one."""
    head = find_head(context)
    if head is None:
        raise FacewrightError(NO_HEAD)
    return head


def holds(obj: Object | None, shelf: str) -> bool:
    return obj is not None and obj.data.get(shelf) is not None


def key_names(obj: Object) -> list[str]:
    keys = keys_of(obj)
    return keys.key_blocks.keys()[1:] if keys else []
