"""A rigged head that expressions are taken from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..anatomy.face import Face
from ..arrays import Floats, Ints
from ..head import Shapes
from ..skinning.skeleton import Skeleton

# Besides the edges of its openings, a reference's face has these curves. Each runs from -X to +X, or downwards.
OUTLINES = ("lip_outline_upper", "lip_outline_lower", "brow.L", "brow.R", "nose_bridge", "nose_base", "jaw_line")


@dataclass(frozen=True, eq=False)
class Reference:
    """Everything is in the face frame and over the face's vertices."""

    name: str
    face: Face
    shapes: Shapes  # named as Facewright writes keys: `jawOpen~50` and `a+b` are offsets on top of their keys
    attributes: Mapping[str, str] = field(default_factory=dict)
    credit: str = ""
    masks: Mapping[str, Floats] = field(default_factory=dict)  # by key, (n,)
    skeleton: Skeleton | None = None
    topology: str = ""  # the same for references that were made from one base mesh; empty if that is unknown
    origins: Ints | None = None  # (n,) each vertex's index in that base mesh
