"""References' thumbnails as icons. A panel only asks for them; a timer reads the few that are on screen."""

from pathlib import Path
from typing import Any

import bpy
import bpy.utils.previews

from ...solver.errors import FacewrightError

_ICON_SIZE = 32
_previews: list[Any] = []  # at most one collection
_waiting: set[str] = set()


def thumbnail_icon(path: str) -> int:
    """0 until the picture has been read."""
    if _previews and path in _previews[0]:
        return _previews[0][path].icon_id
    _waiting.add(path)
    if not bpy.app.timers.is_registered(read_waiting_thumbnails):
        bpy.app.timers.register(read_waiting_thumbnails)
    return 0


def read_waiting_thumbnails() -> None:
    import numpy as np  # panels import this module

    from ...formats.library.references import read_thumbnail

    if not _previews:
        _previews.append(bpy.utils.previews.new())
    while _waiting:
        preview = _previews[0].new(path := _waiting.pop())
        try:
            picture = read_thumbnail(Path(path))[::-1] / 255
        except FacewrightError:
            continue  # it stays blank; listing or using the reference says what is wrong
        picture, step = np.dstack([picture, np.ones(picture.shape[:2])]), len(picture) // _ICON_SIZE
        preview.image_size, preview.icon_size = picture.shape[:2], (_ICON_SIZE, _ICON_SIZE)
        preview.image_pixels_float = picture.ravel().tolist()
        preview.icon_pixels_float = picture.reshape(_ICON_SIZE, step, -1, step, 4).mean((1, 3)).ravel().tolist()
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            area.tag_redraw()


def forget_thumbnails() -> None:
    if bpy.app.timers.is_registered(read_waiting_thumbnails):
        bpy.app.timers.unregister(read_waiting_thumbnails)
    _waiting.clear()
    if _previews:
        bpy.utils.previews.remove(_previews.pop())
