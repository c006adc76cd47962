"""What the tools that refine a finished face share: reading its keys, and writing back only what changed."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from bpy.types import Context

from ...bridge.character import face_meshes, has_expressions, require_main_mesh
from ...bridge.keys.key_changes import change_shapes, edited_keys, record_strengths, strengths_of
from ...bridge.keys.shape_keys import read_shapes
from ...bridge.keys.spellings import Spellings
from ...bridge.mesh.meshes import read_head
from ...bridge.records.scan_state import key_names
from ...formats.key_sets import key_sets
from ...settings.root import Report
from ...solver.anatomy.face import Face
from ...solver.arrays import norm
from ...solver.constraints.solve import ConstraintSolver
from ...solver.edit.rebuild import Keys, derived_keys, followed, rebuilt
from ...solver.errors import FacewrightError
from ...solver.head import Shapes
from ...solver.steps import Progress, Steps, within
from ..heads import face_parts, is_level, read_anatomy_job
from ..workflow import Workflow

_UNCHANGED_MM = 0.005


class RiggedFace(Workflow):
    """Subclasses `change` a working copy of the `keys`, which are over the face's vertices, and say what they did."""

    needs_rest_pose = True

    def change(self, face: Face) -> Steps[str]:
        raise NotImplementedError

    def read(self, context: Context) -> None:
        main, objects = require_main_mesh(context), face_parts(context)
        self.main, self.spellings = main.name, Spellings(objects)
        self.know_head, self.shapes = read_anatomy_job(objects), read_shapes(read_head(objects), None, self.spellings)
        self.edited: dict[str, list[str]] = {}  # by key, the objects on which the artist has shaped it
        verdicts: dict[Any, bool] = {}
        for obj in filter(has_expressions, objects):
            for name in sorted(edited_keys(obj, key_names(obj), verdicts)):
                self.edited.setdefault(self.spellings.plain(obj.name, name), []).append(obj.name)
        self.strengths = {self.plain(name): strength for name, strength in strengths_of(main).items()}
        self.replaced: list[str] = []
        self.warnings: list[str] = []

    def solve(self) -> Steps[None]:
        self.known = yield from within(self.know_head, 0, 0.4)
        yield Progress("Changing the keys", 0.4)
        anatomy, on_face = self.known.anatomy, self.known.anatomy.shapes_on_face(self.shapes)
        before = {name: on_face.dense(name, len(anatomy.face.vertices)) for name in self.shapes.names}
        self.keys, self.solver = dict(before), ConstraintSolver(anatomy.face, self.known.falloff_loops)
        self.summary = yield from within(self.change(anatomy.face), 0.5, 1)
        self.changes = anatomy.shapes_on_head(_changes(before, self.keys))

    def write(self, context: Context) -> Report:
        now = read_shapes(self.known.head, None, self.spellings)
        if now.names != self.shapes.names or now.deltas.tobytes() != self.shapes.deltas.tobytes():
            raise FacewrightError(f'The keys of "{self.main}" changed while Facewright worked: run it again')
        changed = change_shapes(self.known.head, self.changes, self.main, self.spellings, self.replaced)
        strengths = {self.spellings.own(self.main, name): strength for name, strength in self.strengths.items()}
        record_strengths(context.scene.objects[self.main], strengths)
        levels = [f'"{obj.name}"' for obj in face_meshes(context) if changed and is_level(obj)]
        stale = [f"Use Give Keys again to pass the change on to {', '.join(levels)}"] if levels else []
        summary = f"{self.summary}; keys changed: {len(changed)}"
        return {"summary": summary, "keys": changed, "warnings": [*dict.fromkeys(self.warnings), *stale]}

    def plain(self, name: str) -> str:
        """What the job calls this key of the sliders."""
        return self.spellings.plain(self.main, name)

    def follow(self, names: Sequence[str], spared_objects: Mapping[str, Collection[str]]) -> None:
        """Move the loose parts in these keys with the skin again, but for the objects that are spared in each."""
        vertices = self.known.anatomy.head_vertices()
        for name, delta in followed(self.known.anatomy.face, self.keys, names).items():
            for obj, span in self.known.head.spans():
                if obj in spared_objects.get(name, ()):
                    rows = (vertices >= span.start) & (vertices < span.stop)
                    delta[rows] = self.keys[name][rows]
            self.keys[name] = delta

    def rebuild(self, sources: Collection[str], replace_edited: bool = False) -> Steps[None]:
        yield Progress("Rebuilding correctives and visemes", 0.7)
        mixes = [mix for keys in key_sets().values() for mix in keys if mix.name not in mix.sliders]
        spared = set() if replace_edited else self.edited.keys() - set(self.replaced)
        made = rebuilt(self.solver, self.keys, sources, mixes, spared)
        mixed = [mix.name for mix in mixes if mix.name in self.keys and mix.sliders.keys() & set(sources)]
        self.keys |= {
            name: delta * (self.strengths.get(name, 1) if name in mixed else 1) for name, delta in made.items()
        }
        self.replaced += made
        if kept := sorted((spared - set(sources)) & {*derived_keys(self.keys, sources), *mixed}):
            self.warnings.append(f"Did not rebuild keys that were made or edited by hand: {', '.join(kept)}")


def _changes(before: Keys, after: Keys) -> Shapes:
    """A key that changes by no more than rounding is left exactly as it is."""
    changes = {name: delta - before.get(name, 0) for name, delta in after.items() if delta is not before.get(name)}
    changes = {name: change * (norm(change) > _UNCHANGED_MM / 50)[:, None] for name, change in changes.items()}
    return Shapes.from_dense({name: change for name, change in changes.items() if norm(change).max() > _UNCHANGED_MM})
