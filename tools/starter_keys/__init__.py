"""The starter keys, sculpted by small parametric edits of the average head. One module per region of the face."""

from ...solver.arrays import Floats
from ..starter_library.head import StarterHead
from . import brows, cheeks, corners, eyes, jaw, lips, tongue
from .face import FaceFields


def starter_poses(head: StarterHead) -> dict[str, Floats]:
    """Offsets (n, 3) in the face frame: the ARKit keys, in-betweens as whole poses, and correctives."""
    face = FaceFields(head)
    poses: dict[str, Floats] = {}
    for region in (brows, eyes, cheeks, jaw, corners, lips, tongue):
        for name, offsets in region.keys(face).items():
            if "Left" in name:
                poses[name], poses[name.replace("Left", "Right")] = offsets, face.mirrored(offsets)
            else:
                poses[name] = (offsets + face.mirrored(offsets)) / 2
    return dict(sorted(poses.items()))
