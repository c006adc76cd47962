"""What the scan tools share: finding the head, its scans, its recipe and the keys to start from."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import bpy
from bpy.app.handlers import persistent
from bpy.props import StringProperty
from bpy.types import Context, Object

from ..bridge.character import keys_of, slider_keys
from ..bridge.records.scan_state import NO_HEAD, SOLVED, TRANSFERRED, find_head, head_mesh, holds, key_names
from ..bridge.selection import selected_meshes
from ..settings.scans import SourceOptions
from ..solver.errors import FacewrightError
from ..solver.steps import Steps
from .head_anatomy import KnownHead, read_anatomy_job
from .rigged_face import is_level
from .runner import JobOperator

if TYPE_CHECKING:
    from ..solver.arrays import Floats
    from ..solver.cache import Cache
    from ..solver.edit.cut import Upright
    from ..solver.head import Head, Shapes
    from ..solver.scans.recipe import Row
    from ..solver.scans.shoot import Shoot


class Material(NamedTuple):
    head: "Head"
    main: str  # the object that holds the sliders
    rows: list["Row"]
    keys: list[str]
    shoot: Steps["Shoot"]


class HeadOperator(JobOperator):
    """Acts on the character of the active object."""

    needs_rest_pose = True

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        return None if find_head(context) else NO_HEAD

    @contextmanager
    def posed(self, context: Context) -> Iterator[None]:
        """A key that was turned on after the head was rigged may be a scan on view, and is no part of the neutral."""
        from ..bridge.keys.identity import identity_keys
        from ..bridge.records.rig_record import read_rig_record
        from ..bridge.visibility import change

        objects = head_meshes(context) if find_head(context) else []
        record = read_rig_record(objects)
        with super().posed(context), ExitStack() as undo:
            for key in (key for obj in objects for key in identity_keys(obj)):
                change(undo, key, "mute", not record or key.name not in record.identity)
            yield


class KeyOperator(HeadOperator):
    key: StringProperty(name="Key", description="Use this key; if empty, the head's active one", options={"SKIP_SAVE"})

    def chosen_key(self, context: Context) -> str:
        from ..solver.scans.recipe import find_key

        main = head_mesh(context)
        if not self.key and not main.active_shape_key_index:
            raise FacewrightError("Choose a key first")
        return find_key(self.key or main.active_shape_key.name, key_names(main), main.name)


class ScanOperator(SourceOptions, HeadOperator):
    recipe: StringProperty(
        name="Recipe",
        description="Read the recipe from this CSV file with the columns scan, key, weight; if empty, from the panel",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def obstacle(cls, context: Context) -> str | None:
        comparing = holds(find_head(context), SOLVED)
        return "Switch back to the solved keys first" if comparing else super().obstacle(context)

    def material(self, context: Context, rows: Sequence["Row"], every_scan: bool = False) -> Material:
        """Check every name in `rows`, then read their scans; with `every_scan`, also the others that are offered."""
        from ..bridge.mesh.meshes import read_head
        from ..bridge.mesh.scan_sources import folder_sources, scene_sources
        from ..solver.scans.recipe import MAX_SCANS, find_scan, resolved
        from ..solver.scans.scans import Scan
        from ..solver.scans.shoot import Shoot

        folder, neutral = (self._or_panel(context, name) for name in ("scans", "neutral_scan"))
        objects = head_meshes(context, {neutral, *(row.scan for row in rows)})
        sources = folder_sources(full_path(folder), memory()) if folder else scene_sources(context, objects)
        keys = list(dict.fromkeys(name for obj in objects for name in key_names(obj)))
        rows = resolved(rows, list(sources.readers), keys)
        names = list(dict.fromkeys(row.scan for row in rows if row.weight))
        if neutral:
            neutral = find_scan(neutral, list(sources.readers), "Neutral Scan")
        else:
            neutral = next((name for name in sources.offered if name.lower() == "neutral" and name not in names), "")
        for row in rows:
            if row.weight and row.scan == neutral:
                raise FacewrightError(f'{row.place}: "{neutral}" is the neutral scan, so it holds no key')
            if row.weight and row.key in sources.keys and row.key in (*names, neutral):
                raise FacewrightError(f'{row.place}: "{row.key}" is named both as a key and as a scan')
        names += [name for name in sources.offered if every_scan and name not in (*names, neutral)]
        if not names:
            raise FacewrightError("There are no scans: choose their folder, or select them and then the head")
        if len(names) > MAX_SCANS:
            raise FacewrightError(f"There are {len(names)} scans, and one split takes {MAX_SCANS}: split them in parts")
        scans = {name: Scan(name, sources.readers[name]()) for name in [*names, neutral] if name}
        know_head = read_anatomy_job(objects, memory=memory())

        def shoot() -> Steps[Shoot]:
            known = yield from know_head
            return Shoot(known.head, known.anatomy, memory(), scans, neutral, _scan_landmarks)

        keys = [key for key in keys if key not in sources.keys or key not in scans]
        return Material(read_head(objects), head_mesh(context).name, rows, keys, shoot())

    def given_rows(self, context: Context) -> list["Row"]:
        from ..formats.recipes import read_recipe

        return read_recipe(full_path(self.recipe)) if self.recipe else panel_rows(context)

    def _or_panel(self, context: Context, name: str) -> str:
        """The panel's recipe goes with the panel's scans."""
        return getattr(self, name) or ("" if self.recipe else getattr(context.scene.facewright.scans, name))


def _scan_landmarks(scan: "Head") -> Steps["Floats"]:
    from ..formats.landmark_model import landmark_model
    from ..solver.landmarks.find import find_landmarks

    return (yield from find_landmarks(scan, landmark_model())).points


def head_meshes(context: Context, scans: Collection[str] = ()) -> list[Object]:
    """The head's mesh, those that it drives, and selected ones with the same key names that are not its copies."""
    main = head_mesh(context)
    names = set(key_names(main))
    parts = {obj for obj in context.scene.objects if slider_keys(obj) == keys_of(main) != keys_of(obj)}
    for obj in selected_meshes(context):
        if names & set(key_names(obj)) and len(obj.data.vertices) != len(main.data.vertices):
            parts.add(obj)
    return sorted(
        {main} | {obj for obj in parts if obj.name not in scans and not is_level(obj)}, key=lambda obj: obj.name
    )


def read_upright_job(objects: Sequence[Object], main: Object) -> Steps["Upright"]:
    """For tools that also serve meshes without a face."""
    from ..bridge.mesh.meshes import read_head, world_matrix
    from ..solver.edit.cut import Upright

    head, to_world = read_head(objects), world_matrix(main)
    know_head: Steps[KnownHead] | None = None
    with suppress(FacewrightError):
        know_head = read_anatomy_job(objects)

    def job() -> Steps[Upright]:
        anatomy = None
        with suppress(FacewrightError):
            anatomy = (yield from know_head).anatomy if know_head else None
        return Upright.of(head, anatomy, to_world)

    return job()


def full_path(text: str) -> Path:
    return Path(bpy.path.abspath(text)).absolute()


def panel_rows(context: Context) -> list["Row"]:
    from ..solver.scans.recipe import Row

    rows = enumerate(context.scene.facewright.scans.recipe, 1)
    return [Row(row.scan, row.key, round(row.weight, 6), f"Recipe, row {number}") for number, row in rows]


def set_panel_rows(context: Context, rows: Sequence["Row"]) -> None:
    settings = context.scene.facewright.scans
    settings.recipe.clear()
    settings.recipe_row = 0
    for row in rows:
        added = settings.recipe.add()
        added.scan, added.key, added.weight = row.scan, row.key, row.weight


def starting_keys(head: "Head", names: Collection[str], anew: Collection[str]) -> "Shapes":
    """The keys as they are, except that those in `anew` which came from scans are their transferred selves."""
    from ..bridge.keys.shape_keys import read_shapes
    from ..bridge.records.kept_keys import keys_from_scans, read_kept
    from ..solver.head import Shapes

    present = read_shapes(head, names)
    kept = read_kept(head, TRANSFERRED, keys_from_scans(head) & set(anew))
    count = len(head.vertices)
    return Shapes.from_dense(
        {name: kept[name] if name in kept else present.dense(name, count) for name in present.names}
    )


@cache
def memory() -> "Cache":
    from ..solver.cache import Cache

    return Cache()


@persistent
def _forget(*_: object) -> None:
    memory.cache_clear()


def register() -> None:
    bpy.app.handlers.load_post.append(_forget)


def unregister() -> None:
    bpy.app.handlers.load_post.remove(_forget)
    _forget()
