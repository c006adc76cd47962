"""Whether a picture or a video was written to its end. Blender's encoders say nothing when the disk is full."""

import struct
from pathlib import Path

from ..solver.errors import FacewrightError

_PNG_END = b"IEND\xaeB`\x82"


def require_whole(written: Path, name: Path) -> None:
    """`written` is the scratch copy of the .png or .mp4 file `name`."""
    is_whole = _mp4_is_whole if name.suffix.lower() == ".mp4" else _png_is_whole
    if not (written.is_file() and is_whole(written)):
        raise FacewrightError(f"Cannot write {name}: it was cut short; is the disk full?")


def _png_is_whole(path: Path) -> bool:
    return path.read_bytes().endswith(_PNG_END)


def _mp4_is_whole(path: Path) -> bool:
    """Its boxes fill the file exactly, and the index, which is written last, is among them."""
    end, kinds = 0, set()
    with path.open("rb") as file:
        while len(header := file.read(16)) >= 8:
            size, kind, long_size = struct.unpack(">I4sQ", header.ljust(16, b"\0"))
            if (size := long_size if size == 1 else size) < 8:
                return False
            kinds.add(kind)
            end = file.seek(end + size)
    return end == path.stat().st_size and b"moov" in kinds
