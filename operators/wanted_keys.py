"""From key sets and single names to the keys that a job asks for."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from ..settings.rig_options import KEY_SETS

if TYPE_CHECKING:
    from ..solver.keys.poses import Mix


def wanted_keys(sets: Collection[str], singles: Sequence[str], available: Sequence[str]) -> list["Mix"]:
    """The set ALL stands for the sliders among the `available` keys."""
    from ..formats.key_sets import key_sets, known_key
    from ..solver.keys.plan import slider_names

    listed = [mix for name, *_ in KEY_SETS if name in sets for mix in key_sets().get(name.lower(), ())]
    own = slider_names(available) if "ALL" in sets else []
    return [*listed, *map(known_key, [*own, *singles])]
