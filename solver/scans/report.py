"""How well the solved keys reproduce a scan."""

from typing import NamedTuple

import numpy as np

from ..anatomy.face import Face, Part
from ..arrays import TINY, Floats, norm
from ..frame import LANDMARKS

# Less than this is not worth an artist's look.
NOTABLE = 1.0
_MOVING = 0.2


class ScanFit(NamedTuple):
    error_mm: float  # root mean square, over the skin that moves
    worst_mm: float
    unexplained_mm: float  # the largest motion that lies in no mask of the scan's keys
    unexplained_near: str  # the landmark nearest to it
    noise_mm: float
    retopologised: bool


def scan_fit(face: Face, motion: Floats, missed: Floats, covered: Floats, noise: float, wrapped: bool) -> ScanFit:
    outer = ~face.lining & (face.parts[: face.skin_count] == Part.SKIN)
    errors = norm(missed) * outer
    areas = face.skin.areas * outer * (np.maximum(norm(motion), errors) > _MOVING) + TINY
    unexplained = errors * (covered < 0.5)
    landmark = norm(face.landmarks - face.vertices[unexplained.argmax()]).argmin()
    return ScanFit(
        error_mm=round(float(np.sqrt(np.average(errors**2, weights=areas))), 3),
        worst_mm=round(float(errors.max()), 3),
        unexplained_mm=round(float(unexplained.max()), 3),
        unexplained_near=LANDMARKS[landmark] if unexplained.max() > NOTABLE else "",
        noise_mm=round(float(noise), 3),
        retopologised=bool(wrapped),
    )


def warnings_of(scan: str, fit: ScanFit) -> list[str]:
    notes = {
        f'"{scan}" moves by {fit.unexplained_mm:.1f} mm near {fit.unexplained_near}, which none of its keys explains;'
        " that was kept out of the keys": fit.unexplained_near,
        f'The keys miss "{scan}" by {fit.error_mm:.1f} mm: check its weights against the other scans with its keys': (
            fit.error_mm > NOTABLE and not fit.unexplained_near
        ),
        f'"{scan}" is {fit.noise_mm:.1f} mm from the neutral where it should be still, so smaller motions are lost:'
        " add a neutral scan": fit.noise_mm > NOTABLE / 2,
    }
    return [note for note, applies in notes.items() if applies]
