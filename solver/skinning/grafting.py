"""A face skeleton joined to a character's armature, so that the character's own bones move it as before."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import TINY, Bools, Floats, Ints
from .armature import lineage
from .reweighting import INFLUENCES, led_by, limited, merged, nearest_kept
from .skeleton import Skeleton
from .skin import normalised, totals

# Two bones have the same role if the cosine between their subtrees' weights is above this.
_SAME_ROLE = 0.6


@dataclass(frozen=True)
class Attachment:
    influences: int = INFLUENCES
    head_bone: str = ""  # of a character's own armature; found from the weights if empty
    take_face_weights: bool = False  # also redistribute what the bones under the head bone hold
    solved: bool = False  # the weights were solved for their vertices' whole motion, and the bones must all be new


@dataclass(frozen=True)
class Host:
    """The character's own bones."""

    parents: Ints
    weights: sparse.csr_matrix  # (n, bones), not normalised
    present: Ints  # for each bone of the skeleton, the host's bone that it is, or -1; the first is the head bone
    ours: Bools  # the host's bones that Facewright made

    @cached_property
    def face_bones(self) -> Bools:
        """Those under the head bone that are not the skeleton's."""
        return lineage(self.parents)[:, self.present[0]] & ~np.isin(np.arange(len(self.parents)), self.present)


class Graft(NamedTuple):
    weights: sparse.csr_matrix  # (n, the skeleton's bones and then `taken`)
    taken: Ints  # the host's face bones that gave up weight
    held: float  # the fraction of the face that stays with the host's face bones


def graft(skeleton: Skeleton, host: Host, how: Attachment, key_bones: Mapping[str, int]) -> Graft:
    """Each new bone takes its weight from its nearest ancestor that the host has."""
    new, into = host.present < 0, np.full(len(host.parents), -1)
    into[host.face_bones & how.take_face_weights], into[host.present[~new]] = 0, np.flatnonzero(~new)
    on_face = sparse.diags(1.0 * (skeleton.weights @ new > 0)) @ host.weights
    pooled = on_face @ sparse.diags(1.0 * (into >= 0))
    left = host.weights - pooled
    pools, whole = merged(pooled, into, len(new)), totals(host.weights) if how.solved else None
    divided = _divided(skeleton.weights, nearest_kept(skeleton.parents, ~new), pools, whole)
    slots = (how.influences - (left > 0).getnnz(1)).clip(1)
    divided = limited(divided, slots, led_by(skeleton.parents, key_bones.values()))
    taken = np.flatnonzero(host.face_bones & ((pooled > 0).getnnz(0) > 0))
    weights = sparse.hstack([divided + left[:, host.present.clip(0)] @ sparse.diags(1.0 * ~new), left[:, taken]], "csr")
    held = ((on_face - pooled) @ host.face_bones).sum() / (on_face.sum() + TINY)
    return Graft(weights, taken, held)


def _divided(
    wanted: sparse.csr_matrix, owners: Ints, pools: sparse.csr_matrix, whole: Floats | None
) -> sparse.csr_matrix:
    """Divide each owner's column of `pools` among itself and the bones that name it in `owners`, as in `wanted`.

    Where `whole` (n,) gives each vertex's total weight, those bones get their part of that, up to the pool's size.
    """
    divided = sparse.csr_matrix(wanted.shape)
    for owner in np.unique(owners):
        pool, own = (weights[:, owner].toarray().ravel() for weights in (pools, wanted))
        added = wanted @ sparse.diags(1.0 * ((owners == owner) & (np.arange(len(owners)) != owner)))
        if whole is not None:
            own = (pool / (whole + TINY) - totals(added)).clip(0)
        own = np.where(totals(added) > 1e-3, own * (own > 1e-4), 1)
        column = merged(sparse.csr_matrix(own[:, None]), np.array([owner]), len(owners))
        divided += sparse.diags(pool) @ normalised(added + column)
    return divided


def followers_of(skeleton: Skeleton, host: Host, leaders: list[int]) -> dict[int, int]:
    """For each of the artist's face bones that has the role of one of the skeleton's `leaders`, that leader."""
    theirs = normalised(host.weights) @ sparse.csr_matrix(lineage(host.parents), dtype=float)
    sizes, found = np.sqrt(totals(theirs.power(2).T)), {}
    for leader in leaders:
        ours = skeleton.weights @ led_by(skeleton.parents, [leader])
        cosines = (host.face_bones & ~host.ours) * (theirs.T @ ours) / (sizes * np.sqrt(ours @ ours) + TINY)
        if cosines.max() > _SAME_ROLE:
            found[int(cosines.argmax())] = leader
    return found
