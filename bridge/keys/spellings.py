"""What each object calls the expressions. An artist's `AK_25_JawOpen` is `jawOpen`, and so is a renamed slider."""

from collections.abc import Sequence

from bpy.types import Object

from ...solver.keys.names import driving_keys
from ...solver.keys.spelling import arkit_keys, is_whole, respelt
from ..character import keys_of
from ..mesh.meshes import mesh_of
from ..records.key_record import ARTISTS, read_record
from .drivers import driving_sliders, own_driver_of


class Spellings:
    """Maps Facewright's own ("plain") key names to each object's. A missing key is spelt as on the other objects."""

    def __init__(self, objects: Sequence[Object] = ()) -> None:
        keyed = sorted((obj for obj in objects if keys_of(obj)), key=lambda obj: len(keys_of(obj).key_blocks))
        self._names = {obj.name: set(keys_of(obj).key_blocks.keys()) for obj in keyed}
        self._own: dict[str, dict[str, str]] = {obj.name: {} for obj in keyed}
        self.halved: dict[str, dict[str, tuple[str, ...]]] = {}  # by plain name and object: halves that add up to it
        for obj in keyed:
            self._read_names(obj)
        for obj in keyed:
            self._read_drivers(obj, keyed)
        self._shared = {plain: name for own in self._own.values() for plain, name in own.items()}
        self._meanings = {
            obj: {name: plain for plain, name in (self._shared | self._own[obj]).items() if plain not in names}
            for obj, names in self._names.items()
        }

    def own(self, obj: str, plain: str) -> str:
        """The name of this key on an object, or the one that it would get there."""
        names = self._names.get(obj, ())
        spellings = {key: name for key, name in (self._shared | self._own.get(obj, {})).items() if key not in names}
        return plain if plain in names else respelt(plain, spellings)

    def plain(self, obj: str, name: str) -> str:
        return respelt(name, self._meanings.get(obj, {}))

    def _read_names(self, obj: Object) -> None:
        record, names = read_record(mesh_of(obj)), keys_of(obj).key_blocks.keys()[1:]
        for plain, parts in arkit_keys(name for name in names if record.get(name, ARTISTS).artists_name).items():
            if plain not in names and len(parts) > 1:
                self.halved.setdefault(plain, {})[obj.name] = parts
            elif plain not in names and is_whole(parts):
                self._own[obj.name][plain] = parts[0]

    def _read_drivers(self, obj: Object, keyed: Sequence[Object]) -> None:
        """Blender keeps a driver on its slider through a rename, so the two names tell what was renamed."""
        record, holders = read_record(mesh_of(obj)), {keys_of(other): other.name for other in keyed}
        for key in keys_of(obj).key_blocks[1:]:
            sliders = driving_sliders(curve) if (curve := own_driver_of(key)) else []
            for named, slider in zip(driving_keys(key.name) or (key.name,), sliders, strict=False):
                holder = slider and holders.get(slider.id_data)
                if not slider or not holder or named in self._names[holder]:
                    continue
                if not record.get(key.name, ARTISTS).artists_name:
                    self._own[holder].setdefault(self._meaning(obj.name, named), slider.name)
                elif len(sliders) == 1 and holder != obj.name and slider.name not in self._names[obj.name]:
                    self._own[obj.name].setdefault(self._meaning(holder, slider.name), key.name)

    def _meaning(self, obj: str, name: str) -> str:
        return next((plain for plain, own in self._own[obj].items() if own == name), name)


PLAIN = Spellings()
