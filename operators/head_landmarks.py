"""The landmarks that other operators work from."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
from bpy.types import Object

from ..solver.steps import Steps, ready

if TYPE_CHECKING:
    from ..solver.head import Head
    from ..solver.landmarks.found import FoundLandmarks


def read_landmarks_job(objects: Sequence[Object], head: "Head", path: str = "") -> "Steps[FoundLandmarks]":
    """Call it in `read`. A JSON file wins, then saved markers, then the last rig's landmarks, then the search."""
    from ..bridge.records.markers import marker_holder, read_markers
    from ..bridge.records.rig_record import read_rig_record
    from ..formats.landmark_model import landmark_model
    from ..formats.landmarks import read_landmarks
    from ..solver.landmarks.find import find_landmarks
    from ..solver.landmarks.found import FoundLandmarks

    if path:
        return ready(FoundLandmarks(read_landmarks(Path(bpy.path.abspath(path)))))
    if holder := marker_holder(objects):
        return ready(read_markers(holder))
    if (record := read_rig_record(objects)) and record.landmarks is not None:
        return ready(FoundLandmarks(record.landmarks))
    return find_landmarks(head, landmark_model())
