"""What the operators that solve poses share."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import bpy
from bpy.types import Object

from ..bridge.armature.armatures import controlled_bones, require_bones
from ..formats.name_lists import split_names
from ..solver.errors import FacewrightError
from .runner import JobOperator

if TYPE_CHECKING:
    from ..solver.skinning.posing import PoseSettings
    from ..solver.skinning.skin import Skin

MAX_SOLVED_BONES = 512


class PosingOperator(JobOperator):
    """Subclasses have the properties of SolveOptions."""

    def pose_settings(self, thorough: bool) -> "PoseSettings":
        from ..solver.skinning.posing import PoseSettings

        return PoseSettings(self.threshold / millimetres(1), self.iterations, self.scale, thorough)

    def chosen_bones(self, armature: Object) -> list[str]:
        from ..bridge.animation.performances import require_animatable

        require_animatable(armature, armature)
        require_bones(armature, names := split_names(self.only_bones))
        return names


def millimetres(length: float) -> float:
    """A length of the scene, as its units show it."""
    return float(f"{length * 1000 * bpy.context.scene.unit_settings.scale_length:.6g}")


def require_few_enough(skin: "Skin") -> None:
    from ..solver.skinning.posing import useful_bones

    if (count := useful_bones(skin, helpers=True).sum()) > MAX_SOLVED_BONES:
        raise FacewrightError(f"{count} bones move the mesh: choose at most {MAX_SOLVED_BONES} of them to pose")


def left_alone(armature: Object, chosen: Sequence[str]) -> list[str]:
    return sorted(name for name in controlled_bones(armature) if not chosen or name in chosen)


def listed(note: str, names: Iterable[str]) -> list[str]:
    """One warning, or none if there is nothing to name."""
    return [f"{note}: {text}"] if (text := ", ".join(names)) else []


def unchanged_armature(name: str, bones: Sequence[str]) -> Object:
    armature = bpy.context.scene.objects.get(name)
    if armature is None or armature.type != "ARMATURE" or set(armature.pose.bones.keys()) != set(bones):
        raise FacewrightError(f'"{name}" was changed while Facewright worked: run it again')
    return armature
