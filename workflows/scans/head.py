"""What the scan tools share: the head's meshes, the chosen key, and the keys to start from."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import bpy
from bpy.types import Context, Object

from ...bridge.character import keys_of, main_mesh, require_main_mesh, slider_keys
from ...bridge.keys.identity import identity_keys
from ...bridge.keys.shape_keys import read_shapes
from ...bridge.mesh.meshes import read_head, world_matrix
from ...bridge.records.kept_keys import keys_from_scans, read_kept
from ...bridge.records.rig_record import read_rig_record
from ...bridge.records.scan_state import TRANSFERRED, key_names
from ...bridge.selection import selected_meshes
from ...bridge.visibility import change
from ...solver.edit.cut import Upright
from ...solver.errors import FacewrightError
from ...solver.head import Head, Shapes
from ...solver.scans.recipe import find_key
from ...solver.steps import Steps
from ..heads import face_parts, read_optional_anatomy_job
from ..workflow import Workflow


class HeadWorkflow(Workflow):
    needs_rest_pose = True

    @contextmanager
    def posed(self, context: Context) -> Iterator[None]:
        """A key that was turned on after the head was rigged may be a scan on view, and is no part of the neutral."""
        objects = head_meshes(context) if main_mesh(context) else []
        record = read_rig_record(objects)
        with super().posed(context), ExitStack() as undo:
            for key in (key for obj in objects for key in identity_keys(obj)):
                change(undo, key, "mute", not record or key.name not in record.identity)
            yield

    def chosen_key(self, main: Object) -> str:
        """The `key` option, or else the active key."""
        if not self.options.key and not main.active_shape_key_index:
            raise FacewrightError("Choose a key first")
        return find_key(self.options.key or main.active_shape_key.name, key_names(main), main.name)


def head_meshes(context: Context, scans: Collection[str] = ()) -> list[Object]:
    """Of the face's parts: the head, those that it drives, and selected ones with its key names that are not copies."""
    main, selected = require_main_mesh(context), selected_meshes(context)
    names = set(key_names(main))

    def belongs(obj: Object) -> bool:
        driven = slider_keys(obj) == keys_of(main) != keys_of(obj)
        is_copy = len(obj.data.vertices) == len(main.data.vertices)
        return driven or (obj in selected and not is_copy and not names.isdisjoint(key_names(obj)))

    return [obj for obj in face_parts(context) if obj == main or (obj.name not in scans and belongs(obj))]


def read_upright_job(objects: Sequence[Object], main: Object) -> Steps[Upright]:
    head, to_world, find_face = read_head(objects), world_matrix(main), read_optional_anatomy_job(objects)

    def job() -> Steps[Upright]:
        return Upright.of(head, (yield from find_face), to_world)

    return job()


def starting_keys(head: Head, names: Collection[str], anew: Collection[str]) -> Shapes:
    """The keys as they are, except that those in `anew` which came from scans are their transferred selves."""
    present = read_shapes(head, names)
    kept = read_kept(head, TRANSFERRED, keys_from_scans(head) & set(anew))
    count = len(head.vertices)
    return Shapes.from_dense(
        {name: kept[name] if name in kept else present.dense(name, count) for name in present.names}
    )


def full_path(text: str) -> Path:
    return Path(bpy.path.abspath(text)).absolute()
