"""From an analysed source and its keys to a reference."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from ..anatomy.analysis import Anatomy, snapped_landmarks
from ..anatomy.face import Face
from ..arrays import Floats, norm
from ..errors import FacewrightError, quoted
from ..head import Head, Shapes
from ..keys.names import ARKIT, driving_keys
from ..keys.poses import source_offsets
from ..skinning.skeleton import Skeleton
from ..steps import Progress, Steps, within
from ..wrap.correspondence import Correspondence, correspond
from . import repairs
from .card import topology_of
from .key_names import arkit_renames, correctives_as_offsets, exchanged_sides, summed_halves
from .reference import OUTLINES, Reference
from .sequences import joined_sequences

# Below this, in mm, an offset is the rounding of a file's coordinates.
_NOISE = 2e-3
_EMPTY_KEY = 0.02


@dataclass(frozen=True)
class RiggedSource:
    head: Head
    anatomy: Anatomy
    keys: Mapping[str, Floats]  # over the face, in its frame, under the source's own names
    masks: Mapping[str, Floats] = field(default_factory=dict)
    skeleton: Skeleton | None = None


@dataclass(frozen=True)
class Intake:
    reference: Reference
    renamed: dict[str, str]  # by the source's name
    sequences: dict[str, int]  # by key, its frames
    repaired: dict[str, str]  # by key, what was done
    empty: list[str]  # keys that were left out because they move nothing of the face
    exchanged: bool  # the source names its sides as the viewer sees them

    @property
    def lacking(self) -> list[str]:
        return [name for name in ARKIT if name not in self.reference.shapes.names]


def take_in(name: str, source: RiggedSource, model: Reference, sequences: bool = True) -> Steps[Intake]:
    """The `model` is a reference with outlines, blinks and gaze keys, which the source gets its own from."""
    face = source.anatomy.face
    keys = {key: delta * (norm(delta) > _NOISE)[:, None] for key, delta in source.keys.items()}
    keys, frames = joined_sequences(keys) if sequences else (keys, {})
    renamed = arkit_renames(keys)
    keys = {renamed.get(key, key): delta for key, delta in keys.items()}
    if exchanged := repairs.has_exchanged_sides(face, keys):
        sides = exchanged_sides(keys)
        keys = {sides.get(key, key): delta for key, delta in keys.items()}
        renamed = {
            old: sides.get(new, new)
            for old, new in ({key: key for key in sides if key in source.keys} | renamed).items()
        }
    keys |= summed_halves(keys)
    keys = source_offsets(keys | correctives_as_offsets(keys))

    match = yield from within(correspond(model.face, face), 0, 0.7)
    yield Progress("Checking blinks and gaze", 0.7)
    face, keys, repaired = _repaired(match, model, keys)
    added = len(face.vertices) - len(match.target.vertices)

    empty = _empty_keys(keys)
    keys = {key: delta for key, delta in keys.items() if key not in empty}
    if not keys and not source.skeleton:
        raise FacewrightError(
            f"No key of {quoted(source.head.objects)} moves the face, so there is nothing to learn from it"
        )
    masks = {renamed.get(key, key): np.pad(mask, (0, added)) for key, mask in source.masks.items()}
    curves = {**face.curves, **{outline: match.curve(outline) for outline in OUTLINES}}
    reference = Reference(
        name,
        replace(face, curves=curves, landmarks=snapped_landmarks(face)),
        Shapes.from_dense(keys),
        masks={key: mask for key, mask in masks.items() if key in keys},
        skeleton=source.skeleton and _skeleton(source.skeleton, added, renamed, keys.keys() - repaired.keys()),
        topology=topology_of(source.head),
        origins=np.r_[source.anatomy.head_vertices(), len(source.head.vertices) + np.arange(added)],
    )
    return Intake(
        reference, renamed, {renamed.get(key, key): n for key, n in frames.items()}, repaired, empty, exchanged
    )


def without_placement(delta: Floats, vertices: Floats) -> Floats:
    """An expression that was saved standing beside the neutral, brought back onto it by the top of the head."""
    if norm(delta).min() < 1:
        return delta
    return delta - np.median(delta[vertices[:, 2] >= np.percentile(vertices[:, 2], 90)], axis=0)


def _repaired(
    match: Correspondence, model: Reference, keys: dict[str, Floats]
) -> tuple[Face, dict[str, Floats], dict[str, str]]:
    """The face, which may have gained eyeballs; the keys over it; and by key, what was done."""
    done: dict[str, str] = {}

    def mended(changed: dict[str, Floats], how: str) -> dict[str, Floats]:
        done.update({key: f"{done[key]} and {how}" if key in done else how for key in changed})
        return changed

    keys = keys | mended(repairs.without_strays(match.target, keys), "nothing moves far from the eye")
    keys |= mended(repairs.closed_blinks(match, model, keys), "the lids meet")
    keys |= mended(repairs.sealed_lips(match, model, keys), "the lips meet over jawOpen")
    face = repairs.with_eyeballs(match, keys)
    keys = {key: np.pad(delta, [(0, len(face.vertices) - len(delta)), (0, 0)]) for key, delta in keys.items()}
    keys |= mended(repairs.turned_gaze(face, match, model, keys), "the eye turns")
    return face, keys | repairs.blink_paths(keys), done


def _empty_keys(keys: Mapping[str, Floats]) -> list[str]:
    """An in-between may well lie on the straight path, and a slider may move the face only on its way."""
    moving = {key for key, delta in keys.items() if norm(delta).max() > _EMPTY_KEY}
    sliders = moving | {driver for key in moving for driver in driving_keys(key)}
    return [key for key in keys if key not in sliders and not set(driving_keys(key) or [key]) <= sliders]


def _skeleton(skeleton: Skeleton, added: int, renamed: Mapping[str, str], intact: set[str]) -> Skeleton:
    """A pose stays only if it still is the key of its name."""
    poses = {renamed.get(name, name): pose for name, pose in skeleton.poses.items()}
    weights = sparse.vstack([skeleton.weights, sparse.csr_matrix((added, len(skeleton.names)))], format="csr")
    return replace(skeleton, weights=weights, poses={name: pose for name, pose in poses.items() if name in intact})
