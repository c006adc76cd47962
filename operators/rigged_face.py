"""What the tools that refine a finished face share: reading its keys, and writing back only what changed."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bpy.types import Context, Object

from ..bridge.character import face_meshes, keys_of, main_mesh
from ..solver.errors import FacewrightError
from ..solver.steps import Progress, Steps, within
from .character_operator import CharacterOperator
from .head_anatomy import KnownHead, read_anatomy_job
from .runner import Report

if TYPE_CHECKING:
    from ..solver.edit.rebuild import Keys
    from ..solver.head import Shapes

_UNCHANGED_MM = 0.005


@dataclass
class RiggedFace:
    """A job's working copy of the keys, over the face's vertices."""

    known: KnownHead
    main: str
    keys: "Keys"
    edited: Mapping[str, Collection[str]]  # by key, the objects on which the artist has shaped it
    strengths: dict[str, float]
    summary: str = ""
    replaced: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def follow(self, names: Sequence[str], spared_objects: Mapping[str, Collection[str]]) -> None:
        """Move the loose parts in these keys with the skin again, but for the objects that are spared in each."""
        from ..solver.edit.rebuild import followed

        vertices = self.known.anatomy.head_vertices()
        for name, delta in followed(self.known.anatomy.face, self.keys, names).items():
            for obj, span in self.known.head.spans():
                if obj in spared_objects.get(name, ()):
                    rows = (vertices >= span.start) & (vertices < span.stop)
                    delta[rows] = self.keys[name][rows]
            self.keys[name] = delta

    def rebuild(self, sources: Collection[str], replace_edited: bool = False) -> Steps[None]:
        from ..formats.key_sets import key_sets
        from ..solver.edit.rebuild import derived_keys, rebuilt

        yield Progress("Rebuilding correctives and visemes", 0.7)
        mixes = [mix for keys in key_sets().values() for mix in keys if mix.name not in mix.sliders]
        spared = set() if replace_edited else self.edited.keys() - set(self.replaced)
        made = rebuilt(self.known.anatomy.face, self.keys, sources, mixes, spared)
        mixed = [mix.name for mix in mixes if mix.name in self.keys and mix.sliders.keys() & set(sources)]
        self.keys |= {
            name: delta * (self.strengths.get(name, 1) if name in mixed else 1) for name, delta in made.items()
        }
        self.replaced += made
        if kept := sorted((spared - set(sources)) & {*derived_keys(self.keys, sources), *mixed}):
            self.warnings.append(f"Did not rebuild keys that were made or edited by hand: {', '.join(kept)}")


class RefineOperator(CharacterOperator):
    """Subclasses call `job` from `read`, with a generator that changes a RiggedFace and holds no Blender data."""

    needs_rest_pose = True

    def key_name(self, context: Context) -> str:
        """The `key` property, or else the active key."""
        main = main_mesh(context)
        name = self.key or main.active_shape_key.name
        if keys_of(main).key_blocks.find(name) < 1:
            raise FacewrightError(f'"{main.name}" has no expression "{name}"' if self.key else "Choose an expression")
        return name

    def plain_name(self, context: Context, name: str) -> str:
        """What a job calls this key of the sliders."""
        from ..bridge.keys.spellings import Spellings

        return Spellings(face_parts(context)).plain(main_mesh(context).name, name)

    def job(self, context: Context, change: Callable[[RiggedFace], Steps[None]]) -> Steps[Any]:
        from ..bridge.keys.key_changes import edited_keys, strengths_of
        from ..bridge.keys.shape_keys import read_shapes
        from ..bridge.keys.spellings import Spellings
        from ..bridge.mesh.meshes import read_head

        main, objects, label = main_mesh(context), face_parts(context), self.bl_label
        spellings = Spellings(objects)
        know_head, shapes = read_anatomy_job(objects), read_shapes(read_head(objects), None, spellings)
        edited: dict[str, list[str]] = {}
        verdicts: dict[Any, bool] = {}
        for obj in objects:
            for name in sorted(edited_keys(obj, keys_of(obj).key_blocks.keys()[1:], verdicts)):
                edited.setdefault(spellings.plain(obj.name, name), []).append(obj.name)
        main_name = main.name
        strengths = {spellings.plain(main_name, name): strength for name, strength in strengths_of(main).items()}

        def steps() -> Steps[Any]:
            known = yield from within(know_head, 0, 0.4)
            yield Progress(label, 0.4)
            on_face = known.anatomy.shapes_on_face(shapes)
            before = {name: on_face.dense(name, len(known.anatomy.face.vertices)) for name in shapes.names}
            rigged = RiggedFace(known, main_name, dict(before), edited, strengths)
            yield from within(change(rigged), 0.5, 1)
            return rigged, known.anatomy.shapes_on_head(_changes(before, rigged.keys)), shapes, spellings

        return steps()

    def write(self, context: Context, result: Any) -> Report:
        from ..bridge.keys.key_changes import change_shapes, record_strengths
        from ..bridge.keys.shape_keys import read_shapes

        rigged, changes, before, spellings = result
        now = read_shapes(rigged.known.head, None, spellings)
        if now.names != before.names or now.deltas.tobytes() != before.deltas.tobytes():
            raise FacewrightError(f'The keys of "{rigged.main}" changed while Facewright worked: run it again')
        changed = change_shapes(rigged.known.head, changes, rigged.main, spellings, rigged.replaced)
        strengths = {spellings.own(rigged.main, name): strength for name, strength in rigged.strengths.items()}
        record_strengths(context.scene.objects[rigged.main], strengths)
        levels = [f'"{obj.name}"' for obj in face_meshes(context) if changed and is_level(obj)]
        stale = [f"Use Give Keys again to pass the change on to {', '.join(levels)}"] if levels else []
        summary = f"{rigged.summary}; keys changed: {len(changed)}"
        return {"summary": summary, "keys": changed, "warnings": [*dict.fromkeys(rigged.warnings), *stale]}


def is_level(obj: Object) -> bool:
    from ..bridge.mesh.meshes import mesh_of
    from ..bridge.records.key_record import LEVEL_STEP, read_record

    return any(entry.step == LEVEL_STEP for entry in read_record(mesh_of(obj)).values())


def face_parts(context: Context) -> list[Object]:
    main = main_mesh(context)
    return [obj for obj in face_meshes(context) if obj == main or not is_level(obj)]


def _changes(before: "Keys", after: "Keys") -> "Shapes":
    """A key that changes by no more than rounding is left exactly as it is."""
    from ..solver.arrays import norm
    from ..solver.head import Shapes

    changes = {name: delta - before.get(name, 0) for name, delta in after.items() if delta is not before.get(name)}
    changes = {name: change * (norm(change) > _UNCHANGED_MM / 50)[:, None] for name, change in changes.items()}
    return Shapes.from_dense({name: change for name, change in changes.items() if norm(change).max() > _UNCHANGED_MM})
