"""What the scan tools have left on a head, by name only. Light enough for panels: no numpy."""

import hashlib

from bpy.types import Object

from ..character import keys_of

SCANS_STEP = "scans"
# Custom properties of a mesh.
TRANSFERRED, SOLVED, ERRORS = "facewright_transferred", "facewright_solved", "facewright_scan_errors"
HEAT_MAP = "Scan Error"

_MASK_PREFIX = "mask:"
_MAX_GROUP_BYTES = 63


def mask_name(key: str) -> str:
    """The vertex group of a key's mask. A name too long for Blender is cut, and marked to keep it unique."""
    name = (_MASK_PREFIX + key).encode()
    if len(name) <= _MAX_GROUP_BYTES:
        return name.decode()
    return name[: _MAX_GROUP_BYTES - 7].decode(errors="ignore") + "#" + hashlib.sha256(name).hexdigest()[:6]


def holds(obj: Object | None, shelf: str) -> bool:
    return obj is not None and obj.data.get(shelf) is not None


def key_names(obj: Object) -> list[str]:
    keys = keys_of(obj)
    return keys.key_blocks.keys()[1:] if keys else []
