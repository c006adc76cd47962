"""The whole job, from an analysed head and a reference to finished, checked keys."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from .anatomy.analysis import Anatomy
from .arrays import Floats
from .checks.check import Check
from .checks.contacts import check_keys, check_wrap
from .errors import FacewrightError
from .head import Shapes
from .keys.names import driving_keys
from .keys.plan import plan_keys
from .keys.poses import Mix
from .library.reference import Reference
from .skinning.placing import with_posed_keys
from .steps import Progress, Steps, within
from .transfer.limits import apply_limits
from .transfer.pipeline import DEFAULTS, TransferSettings, transfer
from .wrap.correspondence import Correspondence, correspond


@dataclass(frozen=True)
class FaceRig:
    shapes: Shapes  # over the head's vertices, in world space
    checks: dict[str, Check]
    left_out: dict[str, str]  # by key, the reason
    limited: dict[str, str]
    masks: dict[str, Floats]  # the reference's, by key, over the head's vertices


def rig(
    anatomy: Anatomy,
    reference: Reference,
    wanted: Sequence[Mix],
    in_betweens: bool = True,
    settings: TransferSettings = DEFAULTS,
) -> Steps[FaceRig]:
    face = anatomy.face
    plan = plan_keys(reference.shapes.names, wanted, in_betweens)
    has_some = bool(plan.copies or plan.mixes)
    limited = apply_limits(plan, reference.face, reference.shapes, face) if has_some else {}
    if not plan.copies and not plan.mixes:
        name, reason = next(iter(plan.left_out.items()), ("key", "none was asked for"))
        if plan.left_out and not has_some:
            raise FacewrightError(
                f'"{reference.name}" has none of the keys that were asked for, such as {name}: '
                "the key set All (--keys all) takes its own"
            )
        raise FacewrightError(f'No key can be made from "{reference.name}". {name}: {reason}')
    match = yield from within(correspond(reference.face, face), 0, 0.25)
    made = yield from within(
        transfer(match, reference.shapes, list(plan.copies.values()), plan.mixes, settings), 0.25, 0.9
    )
    if reference.skeleton:
        made = with_posed_keys(match, reference.skeleton, reference.shapes, made)
    yield Progress("Checking the result", 0.9)
    checks = _on_head(anatomy, {**check_keys(face, made), "wrap_distance": check_wrap(match)})
    masks = {new: reference.masks[old] for new, old in plan.copies.items() if old in reference.masks}
    shapes = anatomy.shapes_on_head(plan.named(made))
    return FaceRig(shapes, checks, plan.left_out, limited, _carried_masks(match, anatomy, masks))


def with_kept_keys(
    made: FaceRig, anatomy: Anatomy, kept: Shapes, spans: Mapping[str, Sequence[slice]], wanted: Sequence[Mix]
) -> FaceRig:
    """The rig as it will show, where the head's `kept` keys stay in place of the new ones on these spans of vertices.

    The checks measure those keys, and a key that is another name for one of them is a copy of it.
    """
    sources = copied_keys(wanted)
    copied = {name for name, source in sources.items() if source != name and source in spans and name not in spans}
    if not (copied | spans.keys()) & set(made.shapes.names):
        return made
    count, shown = len(anatomy.rows), {}
    for name in (name for name in made.shapes.names if not copied & set(driving_keys(name))):
        shown[name], source = made.shapes.dense(name, count), sources[name] if name in copied else name
        for span in spans.get(source, ()):
            shown[name][span] = kept.dense(source, count)[span]
    plain = {sources.get(name, name): shown[name] for name in sorted(shown, key=lambda name: sources.get(name) == name)}
    checks = check_keys(anatomy.face, anatomy.shapes_on_face(Shapes.from_dense(plain)))
    return replace(made, shapes=Shapes.from_dense(shown), checks=made.checks | _on_head(anatomy, checks))


def copied_keys(wanted: Sequence[Mix]) -> dict[str, str]:
    """For each key that is one of the reference's under some name, the reference's name."""
    return {mix.name: next(iter(mix.sliders)) for mix in wanted if mix.is_copy}


def _on_head(anatomy: Anatomy, checks: Mapping[str, Check]) -> dict[str, Check]:
    """Checks of the face, with the head's vertices in place of its own."""
    return {
        name: replace(check, rows=np.flatnonzero(np.isin(anatomy.rows, check.rows))) for name, check in checks.items()
    }


def _carried_masks(match: Correspondence, anatomy: Anatomy, masks: dict[str, Floats]) -> dict[str, Floats]:
    if not masks:
        return {}
    on_face = np.zeros((len(anatomy.face.vertices), len(masks)), np.float32)
    on_face[: anatomy.face.skin_count] = match.carry(np.stack(list(masks.values()), 1)).clip(0, 1).round(3)
    return dict(zip(masks, anatomy.on_head(on_face).T, strict=True))
