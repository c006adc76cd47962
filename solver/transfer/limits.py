"""What a face cannot do because its eyes or its mouth do not open."""

import numpy as np

from ..anatomy.face import EYEBALLS, MOUTH, Face, Part
from ..arrays import Bools, norm
from ..constraints.contacts import closures, gap_changes
from ..head import Shapes
from ..keys.plan import KeyPlan, slider_names
from ..keys.poses import Poses
from .source import PosedReference

# (felt, impossible): the share by which a key changes an eye's opening, and the millimetres by which it parts the lips.
_LID_CHANGE, _LIP_GAP = (0.08, 0.45), (1.0, 7.0)
_SIDE = {"eye.L": "left", "eye.R": "right"}


def apply_limits(plan: KeyPlan, reference: Face, shapes: Shapes, face: Face) -> dict[str, str]:
    """Take keys that would tear or web the skin out of the plan; return those that only do less, with the reason."""
    blind = {opening for opening, part in EYEBALLS.items() if not len(face.rows(part))}
    tongueless = MOUTH in face.sealed or not len(face.rows(Part.TONGUE))
    if not (face.sealed or blind or tongueless):
        return {}
    poses = Poses(shapes.names, list(plan.copies.values()), plan.mixes)
    source, limited = PosedReference(reference, shapes, poses), {}
    pose_of = {new: poses.names.index(old) for new, old in plan.copies.items() if new in slider_names([*plan.copies])}
    pose_of |= {mix.name: poses.key_count + index for index, mix in enumerate(plan.mixes)}
    only_inside = norm(source.motion[: reference.skin_count][~reference.lining]).max(0) < 0.5
    sticks_out = norm(source.tongue()).max(0, initial=0) > 5

    def restrict(felt: Bools, impossible: Bools, reason: str) -> None:
        for name, pose in pose_of.items():
            if impossible[pose]:
                plan.leave_out(name, reason)
            elif felt[pose]:
                limited[name] = reason

    for opening, side in _SIDE.items():
        looks = norm(source.gaze(opening)) > 0
        if opening in face.sealed:
            change = np.abs(np.median(closures(reference, opening, source.motion), axis=0))
            restrict(
                change > _LID_CHANGE[0], (change > _LID_CHANGE[1]) | looks, f"the {side} eye is shut or painted on"
            )
        elif opening in blind:
            restrict(looks, looks & only_inside, f"there is no {side} eyeball to turn")
    if MOUTH in face.sealed:
        gap = gap_changes(reference, MOUTH, source.motion)[..., 2].max(0)
        # A key that is played over an impossible one goes with it.
        of_keys = poses.sliders[: poses.key_count]
        gap[: poses.key_count] = [max(gap[poses.names.index(key)] for key in sliders) for sliders in of_keys]
        restrict(gap > _LIP_GAP[0], (gap > _LIP_GAP[1]) | sticks_out, "the lips are fused")
    elif tongueless:
        # A mix such as the viseme TH still has its lips, and lip-sync tools need the whole set.
        restrict(sticks_out, sticks_out & (np.arange(len(sticks_out)) < poses.key_count), "there is no tongue")
    return {name: reason for name, reason in limited.items() if name not in plan.left_out}
