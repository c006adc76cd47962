"""What the artist can set about a split. The operator's properties explain each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SplitSettings:
    scan_weight: float = 10000.0
    displacement_weight: float = 1.0
    gradient_weight: float = 1.0
    laplacian_weight: float = 1.0
    mask_threshold: float = 0.05
    inside_weight: float = 1.0
    outside_weight: float = 1.0
    cycles: int = 2


@dataclass(frozen=True)
class MaskSettings:
    soft_edge: float = 10.0
    centre_blend: float = 40.0
    grow_masks: bool = True
