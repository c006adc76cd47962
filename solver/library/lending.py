"""Fill the gaps in a rig from a second reference."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import FacewrightError
from ..head import Shapes
from ..rig import FaceRig
from ..steps import Steps


def with_lent_keys(made: FaceRig, lending: Steps[FaceRig], asked: Sequence[str]) -> Steps[FaceRig]:
    """`lending` is the job that rigs the `asked` keys from the lender."""
    try:
        lent = yield from lending
    except FacewrightError:
        return made  # the head cannot have them, from any reference
    rows = np.union1d(made.shapes.rows, lent.shapes.rows)
    deltas = np.concatenate([made.shapes.at(rows), lent.shapes.at(rows)])
    return replace(
        made,
        shapes=Shapes(made.shapes.names + lent.shapes.names, rows, deltas),
        left_out={name: reason for name, reason in made.left_out.items() if name not in asked} | lent.left_out,
        limited=made.limited | lent.limited,
    )
