"""The small networks that the search runs on."""

from dataclasses import dataclass

from ..arrays import Floats
from ..geometry.network import Network


@dataclass(frozen=True)
class LandmarkModel:
    """Output 0 of each is a score: the log-odds that the input is as expected."""

    scanner: Network  # a window's relief -> score
    aligner: Network  # a window's picture -> score, and the step to the face's pose
    spotters: tuple[tuple[Network, ...], ...]  # [zoom][kind of landmark]: a patch -> score, offset, log of its spread
    mean: Floats  # (14, 3) landmarks in a roughly aligned face frame
    covariance: Floats  # (42, 42)
