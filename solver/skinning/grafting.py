"""A face skeleton joined to a character's armature, so that the character's own bones move it as before."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import TINY, Bools, Floats, Ints
from .armature import lineage
from .reweighting import INFLUENCES, led_by, limited, merged, nearest_kept, totals
from .skeleton import Skeleton
from .skin import normalised

# Two bones do the same job if the cosine between their weights, with their children's, is above this.
_SAME_JOB = 0.6


@dataclass(frozen=True)
class Attachment:
    influences: int = INFLUENCES
    head_bone: str = ""  # of a character's own armature; found from the weights if empty
    take_face_weights: bool = False  # also share out what the bones under the head bone hold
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
    held: float  # the share of the face that stays with the host's face bones


def graft(skeleton: Skeleton, host: Host, how: Attachment, key_bones: Mapping[str, int]) -> Graft:
    """Each new bone shares the weight of the nearest bone above it that the host has."""
    new, into = host.present < 0, np.full(len(host.parents), -1)
    into[host.face_bones & how.take_face_weights], into[host.present[~new]] = 0, np.flatnonzero(~new)
    on_face = sparse.diags(1.0 * (skeleton.weights @ new > 0)) @ host.weights
    pooled = on_face @ sparse.diags(1.0 * (into >= 0))
    left = host.weights - pooled
    pools, whole = merged(pooled, into, len(new)), totals(host.weights) if how.solved else None
    shared = _shared_out(skeleton.weights, nearest_kept(skeleton.parents, ~new), pools, whole)
    slots = (how.influences - (left > 0).getnnz(1)).clip(1)
    shared = limited(shared, slots, led_by(skeleton.parents, key_bones.values()))
    taken = np.flatnonzero(host.face_bones & ((pooled > 0).getnnz(0) > 0))
    weights = sparse.hstack([shared + left[:, host.present.clip(0)] @ sparse.diags(1.0 * ~new), left[:, taken]], "csr")
    held = ((on_face - pooled) @ host.face_bones).sum() / (on_face.sum() + TINY)
    return Graft(weights, taken, held)


def _shared_out(
    wanted: sparse.csr_matrix, owners: Ints, pools: sparse.csr_matrix, whole: Floats | None
) -> sparse.csr_matrix:
    """Divide each owner's column of `pools` among itself and the bones that name it in `owners`, as in `wanted`.

    Where `whole` (n,) gives each vertex's total weight, those bones get their share of that, as far as the pool goes.
    """
    shared = sparse.csr_matrix(wanted.shape)
    for owner in np.unique(owners):
        pool, own = (weights[:, owner].toarray().ravel() for weights in (pools, wanted))
        guests = wanted @ sparse.diags(1.0 * ((owners == owner) & (np.arange(len(owners)) != owner)))
        if whole is not None:
            own = (pool / (whole + TINY) - totals(guests)).clip(0)
        own = np.where(totals(guests) > 1e-3, own * (own > 1e-4), 1)
        column = merged(sparse.csr_matrix(own[:, None]), np.array([owner]), len(owners))
        shared += sparse.diags(pool) @ normalised(guests + column)
    return shared


def followers_of(skeleton: Skeleton, host: Host, leaders: list[int]) -> dict[int, int]:
    """The artist's face bones that do the job of one of these bones of the skeleton, and that one."""
    theirs = normalised(host.weights) @ sparse.csr_matrix(lineage(host.parents), dtype=float)
    sizes, found = np.sqrt(totals(theirs.power(2).T)), {}
    for leader in leaders:
        ours = skeleton.weights @ led_by(skeleton.parents, [leader])
        likeness = (host.face_bones & ~host.ours) * (theirs.T @ ours) / (sizes * np.sqrt(ours @ ours) + TINY)
        if likeness.max() > _SAME_JOB:
            found[int(likeness.argmax())] = leader
    return found
