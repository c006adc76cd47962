"""The masks that keys start with."""

import numpy as np

from ..anatomy.analysis import Anatomy
from ..arrays import TINY, Bools, Floats, Ints, norm, smoothstep
from ..edit.halves import left_share, sided_pairs
from ..geometry.laplace import Diffusion
from ..geometry.mesh import geodesics
from ..geometry.triangle_mesh import TriangleMesh
from ..head import Shapes
from .cells import across
from .settings import MaskSettings
from .skin_values import dense, mask_on_head

# A key's region is where it moves by this share of its most.
_REGION_SHARE = 0.02
# A half keeps its own tail across the centre line down to this share.
_TAIL_SHARE = 0.005
_OWNERSHIP_BLUR = 3.0


def regions(keys: Floats, share: float = _REGION_SHARE) -> Bools:
    """(keys, n): where each key moves."""
    sizes = norm(keys)
    return sizes > share * sizes.max(1, keepdims=True, initial=0)


def softened(skin: TriangleMesh, region: Bools, edge: float) -> Floats:
    """1 in the region, falling to 0 over `edge` millimetres of skin around it."""
    rim = np.flatnonzero(region & skin.grown(~region))
    if not len(rim) or not edge:
        return region.astype(float)
    return np.maximum(region, smoothstep(edge, 0, geodesics(skin.graph, rim, edge)[0].clip(0, edge)))


def ownership(skin: TriangleMesh, keys: Floats, pairs: Ints) -> Floats:
    """(keys, n): each half's part in the motion of its pair; 1 for other keys."""
    owned = np.ones(keys.shape[:2])
    if len(pairs):
        sizes = across(Diffusion(skin.vertices, skin.triangles, _OWNERSHIP_BLUR), norm(keys[pairs.ravel()])).clip(0)
        sizes = sizes.reshape(len(pairs), 2, -1)
        owned[pairs] = sizes / (sizes.sum(1, keepdims=True) + TINY) * regions(keys, _TAIL_SHARE)[pairs]
    return owned


def starting_masks(skin: TriangleMesh, moved: Bools, owned: Floats, pairs: Ints, settings: MaskSettings) -> Floats:
    """(keys, n) from the regions `moved`. The halves of a pair hand over about the centre line."""
    masks = np.array([softened(skin, region, settings.soft_edge) for region in moved]).reshape(moved.shape)
    left = left_share(skin.vertices, settings.centre_blend)
    near_centre = np.maximum(*masks[pairs.T]) * (4 * left * (1 - left) > 0)
    for side, share in zip(pairs.T, (left, 1 - left), strict=True):
        masks[side] = np.maximum(np.maximum(masks[side], near_centre) * share, owned[side])
    return masks


def masks_of_keys(anatomy: Anatomy, shapes: Shapes, settings: MaskSettings) -> dict[str, Floats]:
    """The starting masks of world-space keys, over the head's vertices."""
    skin = anatomy.face.skin
    whole = dense(anatomy.face, anatomy.shapes_on_face(shapes), shapes.names)
    keys = whole[:, : len(skin)]
    pairs = sided_pairs(skin, shapes.names, keys)
    masks = starting_masks(skin, regions(keys), ownership(skin, keys, pairs), pairs, settings)
    return {name: mask_on_head(anatomy, *each) for name, *each in zip(shapes.names, masks, whole, strict=True)}
