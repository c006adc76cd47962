"""The tongue."""

from ...solver.arrays import Floats, smoothstep
from .face import LIP_LINE, FaceFields
from .fields import along
from .jaw import opened

_REACH = 35.0
_JAW_OPEN = 0.2


def keys(face: FaceFields) -> dict[str, Floats]:
    """Jaw and lips part just enough to let it through, since a tracker opens the jaw on top of this."""
    tongue = face.part("helper-tongue")
    from_tip = face.y - face.y[tongue].min()
    lift = 3 * smoothstep(45, 15, from_tip) - 3.5 * smoothstep(16, -4, from_tip)
    stuck_out = along(tongue, back=-_REACH * smoothstep(80, 8, from_tip), up=lift)
    lips = along(face.patch(0, LIP_LINE, 40, 26), back=-0.8, up=-1 + 2.2 * face.upper_weight())
    return {"tongueOut": stuck_out + opened(face, _JAW_OPEN) + face.sparing_nose(lips)}
