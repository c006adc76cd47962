"""The bundled key sets: each key's name, and the ARKit keys that it can be mixed from."""

import json
from functools import cache

from ..solver.keys.poses import Mix
from .files import ASSETS, read_text


@cache
def key_sets() -> dict[str, tuple[Mix, ...]]:
    sets = json.loads(read_text(ASSETS / "key_sets.json"))["sets"]
    return {name: tuple(Mix(key, how["mix"], how["seal"]) for key, how in keys.items()) for name, keys in sets.items()}


def known_key(name: str) -> Mix:
    """A key of any set, or else one that only a reference can supply."""
    return next((mix for keys in key_sets().values() for mix in keys if mix.name == name), Mix(name, {name: 1.0}))
