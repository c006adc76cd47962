"""Draw Sheet: a labelled picture of every key."""

from typing import Any

from bpy.props import StringProperty
from bpy.types import Context

from ..bridge.character import character_meshes, main_mesh
from ..bridge.selection import selected_meshes
from ..solver.errors import FacewrightError
from ..solver.steps import Steps, within
from .character_operator import CharacterOperator
from .head_anatomy import read_anatomy_job
from .runner import FileJobOperator, Report


class FACEWRIGHT_OT_draw_sheet(CharacterOperator, FileJobOperator):
    """Save a labelled picture of every expression of the selected head"""

    bl_idname = "facewright.draw_sheet"
    bl_label = "Draw Contact Sheet"
    bl_options = {"REGISTER"}
    needs_rest_pose = True

    filepath: StringProperty(name="File", description="Write this PNG file", subtype="FILE_PATH")
    filter_glob: StringProperty(default="*.png", options={"HIDDEN"})

    def read(self, context: Context) -> Steps[Any]:
        from ..bridge.files.pictures import letterings
        from ..bridge.keys.shape_keys import read_shapes
        from ..bridge.mesh.meshes import read_head
        from ..solver.contact_sheet import contact_sheet
        from ..solver.keys.plan import slider_names

        if self.path().suffix.lower() != ".png":
            raise FacewrightError(f"Cannot write {self.path()}: the name must end in .png")
        objects = sorted({*selected_meshes(context), *character_meshes(context)}, key=lambda obj: obj.name)
        know_head, shapes = read_anatomy_job(objects), read_shapes(read_head(objects))
        order = dict.fromkeys([*main_mesh(context).data.shape_keys.key_blocks.keys()[1:], *shapes.names])
        captions = letterings(["neutral", *slider_names(list(order))])

        def job() -> Steps[Any]:
            anatomy = (yield from within(know_head, 0, 0.2)).anatomy
            return (yield from within(contact_sheet(anatomy.face, anatomy.shapes_on_face(shapes), captions), 0.2, 1))

        return job()

    def write(self, context: Context, result: Any) -> Report:
        from ..bridge.files.pictures import save_png

        save_png(self.path(), result)
        return {"summary": f"Saved {self.path().name}"}


CLASSES = (FACEWRIGHT_OT_draw_sheet,)
