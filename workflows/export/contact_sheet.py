"""Draw Contact Sheet: a labelled picture of every key."""

from bpy.types import Context

from ...bridge.character import require_main_mesh
from ...bridge.files.pictures import letterings, save_png
from ...bridge.keys.shape_keys import read_shapes
from ...bridge.mesh.meshes import read_head
from ...bridge.records.scan_state import key_names
from ...settings.root import Report
from ...solver.contact_sheet import Portraits, contact_sheet
from ...solver.errors import FacewrightError
from ...solver.keys.plan import slider_names
from ...solver.steps import Steps, within
from ..heads import read_anatomy_job, whole_character
from ..workflow import Workflow


class DrawSheet(Workflow):
    needs_rest_pose = True

    def read(self, context: Context) -> None:
        if self.path.suffix.lower() != ".png":
            raise FacewrightError(f"Cannot write {self.path}: the name must end in .png")
        objects = whole_character(context)
        self.know_head, self.shapes = read_anatomy_job(objects), read_shapes(read_head(objects))
        order = dict.fromkeys([*key_names(require_main_mesh(context)), *self.shapes.names])
        self.captions = letterings(["neutral", *slider_names(list(order))])

    def solve(self) -> Steps[None]:
        known = yield from within(self.know_head, 0, 0.2)
        drawing = contact_sheet(Portraits(known.head, known.paint, known.anatomy), self.shapes, self.captions)
        self.picture = yield from within(drawing, 0.2, 1)

    def write(self, context: Context) -> Report:
        save_png(self.path, self.picture)
        return {"summary": f"Saved {self.path.name}"}
