"""Several references of one base mesh as one starting head."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..arrays import Floats, Ints, dot, unit
from ..errors import FacewrightError
from ..geometry.mesh import is_same_mesh
from ..geometry.rigid import nearest_rotation
from ..head import Shapes
from ..keys.names import driving_keys, in_between
from ..keys.poses import key_values
from ..skinning.skeleton import Skeleton
from .reference import Reference

_CLOSEST = 0.05  # mm: keeps a perfect match from dividing by zero


def closeness_shares(scores: Sequence[float]) -> list[float]:
    weights = 1 / np.maximum(scores, _CLOSEST) ** 2
    return (weights / weights.sum()).tolist()


def blend(references: Sequence[Reference], shares: Sequence[float], weight_shares: Sequence[float]) -> Reference:
    """On the first one's face. `shares` mix the neutrals, keys, masks and bones, `weight_shares` the skin weights.

    What only some of the references have is mixed from those.
    """
    first = references[0]
    if len(references) == 1:
        return first
    twins = [_twins(first, reference) for reference in references]
    # Beyond another's crop, it differs from the first as it does at the nearest vertex that both have.
    differences = [
        other.face.vertices[theirs] - first.face.vertices[ours]
        for other, (ours, theirs) in zip(references, twins, strict=True)
    ]
    rows = [theirs for _, theirs in twins]
    face = replace(
        first.face,
        vertices=first.face.vertices + _mean(differences, shares),
        landmarks=_mean([reference.face.landmarks for reference in references], shares),
    )
    masks = {
        name: _mean(
            [r.masks[name][at] if name in r.masks else None for r, at in zip(references, rows, strict=True)], shares
        )
        for name in dict.fromkeys(name for reference in references for name in reference.masks)
    }
    return replace(
        first,
        face=face,
        shapes=_blended_keys(references, rows, shares),
        attributes={k: v for k, v in first.attributes.items() if all(r.attributes.get(k) == v for r in references)},
        credit="; ".join(dict.fromkeys(reference.credit for reference in references if reference.credit)),
        masks=masks,
        skeleton=_blended_skeleton(references, rows, shares, weight_shares),
    )


def _mean(values: Sequence[Floats | None], shares: Sequence[float]) -> Floats:
    """Of the values that are there. If those all have a share of zero, they count equally."""
    present = [(value, share + 1e-12) for value, share in zip(values, shares, strict=True) if value is not None]
    total = sum(share for _, share in present)
    return reduce(add, (value * (share / total) for value, share in present))


def _twins(first: Reference, other: Reference) -> tuple[Ints, Ints]:
    """For each vertex of the first, the nearest one that both have: its row in the first, and in the other."""
    ours, theirs = (np.arange(len(r.face.vertices)) if r.origins is None else r.origins for r in (first, other))
    same = is_same_mesh(ours[first.face.triangles], theirs[other.face.triangles])
    if first.topology != other.topology or not same:
        raise FacewrightError(f'"{first.name}" and "{other.name}" cannot be blended: their topologies differ')
    _, in_first, in_other = np.intersect1d(ours, theirs, return_indices=True)
    nearest = cKDTree(first.face.vertices[in_first]).query(first.face.vertices)[1]
    nearest[in_first] = np.arange(len(in_first))
    return in_first[nearest], in_other[nearest]


def _blended_keys(references: Sequence[Reference], rows: Sequence[Ints], shares: Sequence[float]) -> Shapes:
    keys = [dict(zip(r.shapes.names, r.shapes.at(at), strict=True)) for r, at in zip(references, rows, strict=True)]
    names = dict.fromkeys(name for own in keys for name in own)
    return Shapes.from_dense({name: _mean([_key(own, name) for own in keys], shares) for name in names})


def _key(keys: dict[str, Floats], name: str) -> Floats | None:
    """A reference that has the sliders of an in-between or a corrective has an answer there, even without the key."""
    drivers = driving_keys(name)
    if name in keys or not drivers or not set(drivers) <= keys.keys():
        return keys.get(name)
    between = in_between(name)
    values = key_values(list(keys), {between.key: between.weight} if between else {})
    siblings = (value * keys[key] for key, value in zip(keys, values, strict=True) if value and in_between(key))
    return sum(siblings, np.zeros_like(keys[drivers[0]]))


def _blended_skeleton(
    references: Sequence[Reference], rows: Sequence[Ints], shares: Sequence[float], weight_shares: Sequence[float]
) -> Skeleton | None:
    """The first one's bones, from all the references that have the same."""
    first = references[0].skeleton
    if first is None:
        return None
    alike = [
        (index, reference.skeleton, [reference.skeleton.names.index(name) for name in first.names])
        for index, reference in enumerate(references)
        if reference.skeleton and set(reference.skeleton.names) == set(first.names)
    ]
    of_bones, of_weights = ([given[index] for index, *_ in alike] for given in (shares, weight_shares))
    heads, tails, z_axes = _mean([np.array([s.heads, s.tails, s.z_axes])[:, order] for _, s, order in alike], of_bones)
    along = unit(tails - heads)
    rest = np.tile(np.eye(4), (len(first.names), 1, 1))
    bases = [rest if s.base_pose is None else s.base_pose[order] for _, s, order in alike]
    return replace(
        first,
        heads=heads,
        tails=tails,
        z_axes=unit(z_axes - along * dot(z_axes, along)[:, None]),
        weights=sparse.csr_matrix(_mean([s.weights[rows[index]][:, order] for index, s, order in alike], of_weights)),
        poses={
            name: _mean_pose([s.poses[name][order] if name in s.poses else None for _, s, order in alike], of_bones)
            for name in dict.fromkeys(name for _, skeleton, _ in alike for name in skeleton.poses)
        },
        base_pose=_mean_pose(bases, of_bones) if any(s.base_pose is not None for _, s, _ in alike) else None,
    )


def _mean_pose(poses: Sequence[Floats | None], shares: Sequence[float]) -> Floats:
    """Turns and scales are mixed apart, so that a bone neither shrinks nor shears."""
    scales = [None if pose is None else np.linalg.norm(pose[:, :3, :3], axis=1, keepdims=True) for pose in poses]
    turns = [
        None if pose is None or scale is None else pose[:, :3, :3] / scale
        for pose, scale in zip(poses, scales, strict=True)
    ]
    mean = _mean(poses, shares)
    mean[:, :3, :3] = nearest_rotation(_mean(turns, shares)) * _mean(scales, shares)
    return mean
