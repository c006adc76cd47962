"""Which keys to make from a reference, and under what names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..head import Shapes
from .names import PLAYED_OVER, driving_keys, in_between
from .poses import Mix


@dataclass
class KeyPlan:
    copies: dict[str, str] = field(default_factory=dict)  # by new name, the reference's key
    mixes: list[Mix] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # by name, the reason
    order: list[str] = field(default_factory=list)

    def leave_out(self, name: str, reason: str) -> None:
        """With the in-betweens and correctives that it drives."""
        self.left_out[name] = reason
        self.copies = {new: old for new, old in self.copies.items() if name not in (new, *driving_keys(new))}
        self.mixes = [mix for mix in self.mixes if mix.name != name]

    def named(self, made: Shapes) -> Shapes:
        """The transfer's result under the planned names: sliders in the order asked for, then what they drive."""
        first_mix = len(made.names) - len(self.mixes)
        rows = {new: made.names.index(old) for new, old in self.copies.items()}
        rows |= {mix.name: first_mix + index for index, mix in enumerate(self.mixes)}
        names = [name for name in dict.fromkeys([*self.order, *rows]) if name in rows]
        return Shapes(tuple(names), made.rows, made.deltas[[rows[name] for name in names]])


def slider_names(names: Sequence[str]) -> list[str]:
    """The keys that no other key drives."""
    return [name for name in names if not (drivers := driving_keys(name)) or not set(drivers) <= set(names)]


def plan_keys(available: Sequence[str], wanted: Sequence[Mix], with_derived: bool) -> KeyPlan:
    """A wanted key is copied if the reference has it under its own or another name, and else mixed."""
    plan = KeyPlan(order=[mix.name for mix in wanted])
    for mix in {mix.name: mix for mix in wanted}.values():
        present = {key: value for key, value in mix.sliders.items() if key in available}
        lacking = [key for key in mix.sliders if key not in available]
        if mix.name in available:
            plan.copies[mix.name] = mix.name
        elif mix.is_copy and present:
            plan.copies[mix.name] = next(iter(present))
        elif sum(present.values()) >= 0.75 * sum(mix.sliders.values()) and not set(lacking) & PLAYED_OVER.keys():
            plan.mixes.append(Mix(mix.name, present, mix.seals_lips))
        else:
            plan.left_out[mix.name] = f"the reference has no {', '.join(lacking)}"
    if with_derived:
        for name in available:
            plan.copies |= dict.fromkeys(_derived_names(name, plan.copies), name)
    return plan


def _derived_names(name: str, copies: Mapping[str, str]) -> list[str]:
    """What an in-between or a corrective is called for each set of names that its sliders were copied under."""
    drivers = [[new for new, old in copies.items() if old == key] for key in driving_keys(name)]
    if in_between(name):
        return [new + name[name.rindex("~") :] for new in drivers[0]]
    return ["+".join(names) for names in zip(*drivers, strict=False)]
