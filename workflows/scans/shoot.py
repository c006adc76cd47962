"""Reading a recipe and the scans that it names."""

from collections.abc import Sequence

from bpy.types import Context

from ...bridge.character import require_main_mesh
from ...bridge.mesh.meshes import read_head
from ...bridge.mesh.scan_sources import folder_sources, scene_sources
from ...bridge.records.scan_state import key_names
from ...formats.models import landmark_model
from ...formats.recipes import read_recipe
from ...solver.arrays import Floats
from ...solver.cache import Cache
from ...solver.errors import FacewrightError
from ...solver.head import Head
from ...solver.landmarks.find import find_landmarks
from ...solver.scans.recipe import MAX_SCANS, Row, find_scan, resolved
from ...solver.scans.registration.measure import Scan
from ...solver.scans.shoot import Shoot
from ...solver.steps import Steps, within
from ..heads import read_anatomy_job
from .head import HeadWorkflow, full_path, head_meshes
from .state import caches


class ShootWorkflow(HeadWorkflow):
    def given_rows(self, context: Context) -> list[Row]:
        return read_recipe(full_path(self.options.recipe)) if self.options.recipe else panel_rows(context)

    def read_scans(self, context: Context, rows: Sequence[Row], every_scan: bool = False) -> None:
        """Check every name in `rows`, then read their scans; with `every_scan`, also the others that are offered."""
        folder, neutral = (self._or_panel(context, name) for name in ("scans", "neutral_scan"))
        objects = head_meshes(context, {neutral, *(row.scan for row in rows)})
        sources = folder_sources(full_path(folder), _cache()) if folder else scene_sources(context, objects)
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
        self.scans = {name: Scan(name, sources.readers[name]()) for name in [*names, neutral] if name}
        self.know_head, self.head = read_anatomy_job(objects, cache=_cache()), read_head(objects)
        self.main, self.rows, self.neutral = require_main_mesh(context).name, list(rows), neutral
        self.keys = [key for key in keys if key not in sources.keys or key not in self.scans]

    def shoot(self) -> Steps[Shoot]:
        known = yield from within(self.know_head, 0, 0.1)
        return Shoot(
            known.head, known.anatomy, _cache(), self.scans, self.neutral, _scan_landmarks, known.falloff_loops
        )

    def show_sources(self, context: Context) -> None:
        """Put in the panel where the scans came from."""
        settings = context.scene.facewright.scans
        settings.scans, settings.neutral_scan = self.options.scans, self.options.neutral_scan

    def _or_panel(self, context: Context, name: str) -> str:
        """The panel's recipe goes with the panel's scans."""
        return getattr(self.options, name) or (
            "" if self.options.recipe else getattr(context.scene.facewright.scans, name)
        )


def panel_rows(context: Context) -> list[Row]:
    rows = enumerate(context.scene.facewright.scans.recipe, 1)
    return [Row(row.scan, row.key, round(row.weight, 6), f"Recipe, row {number}") for number, row in rows]


def set_panel_rows(context: Context, rows: Sequence[Row]) -> None:
    settings = context.scene.facewright.scans
    settings.recipe.clear()
    settings.recipe_row = 0
    for row in rows:
        added = settings.recipe.add()
        added.scan, added.key, added.weight = row.scan, row.key, row.weight


def _scan_landmarks(scan: Head) -> Steps[Floats]:
    return (yield from find_landmarks(scan, landmark_model())).points


def _cache() -> Cache:
    if not caches:
        caches.append(Cache())
    return caches[0]
