"""Add Reference: keep a rigged head in the library, to rig other heads from."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import bpy
from bpy.props import BoolProperty, StringProperty
from bpy.types import Context, Event

from ..bridge.character import character_meshes, main_mesh
from ..bridge.selection import selected_meshes
from ..formats.name_lists import first_few
from ..solver.errors import FacewrightError
from ..solver.steps import Steps
from .head_anatomy import LandmarksOption
from .library_operator import LibraryOperator, attributes_of, show_library
from .reference_choice import open_library
from .reference_sources import file_source, scene_source
from .runner import Report, Status

if TYPE_CHECKING:
    from ..formats.library.folders import Library
    from ..solver.library.intake import Intake


class Taken(NamedTuple):
    library: "Library"
    intake: "Intake"
    warnings: list[str]


class FACEWRIGHT_OT_add_reference(LandmarksOption, LibraryOperator):
    """Keep a rigged head in the library, to rig other heads in its style"""

    bl_idname = "facewright.add_reference"
    bl_label = "Add Reference"

    name: StringProperty(
        name="Name", description="Name the reference; if empty, after its object or file", options={"SKIP_SAVE"}
    )
    attributes: StringProperty(
        name="Attributes", description="Tag it, to find it by later: age=old, style=toon, hero", options={"SKIP_SAVE"}
    )
    credit: StringProperty(name="Credit", description="Say who made it, and its licence", options={"SKIP_SAVE"})
    sequences: BoolProperty(
        name="Join Frame Sequences",
        description="Take numbered frames of one movement, such as smile_01 to smile_12, as one key with in-betweens",
        default=True,
    )
    overwrite: BoolProperty(
        name="Overwrite", description="Replace your reference of the same name", options={"SKIP_SAVE"}
    )
    filepath: StringProperty(
        name="Source",
        description="Add this file, or this folder of a neutral and its expressions, instead of the selection",
        subtype="FILE_PATH",
        options={"SKIP_SAVE"},
    )
    browse: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})

    def invoke(self, context: Context | None, event: Event | None) -> Status:
        assert context
        if bpy.app.background:
            return self.execute(context)
        if self.browse:
            context.window_manager.fileselect_add(self)
            return {"RUNNING_MODAL"}
        self.name = self.name or self._source_name(context)
        return context.window_manager.invoke_props_dialog(self, width=340, confirm_text="Add")

    def draw(self, context: Context | None) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "name")
        self.layout.prop(self, "attributes", placeholder="age=old, style=toon, hero")
        for name in ("credit", "sequences", "overwrite"):
            self.layout.prop(self, name)

    def read(self, context: Context) -> Steps[Taken]:
        from ..formats.library.folders import average_reference
        from ..solver.library.intake import take_in

        objects = sorted({*selected_meshes(context), *character_meshes(context)}, key=lambda obj: obj.name)
        if not self.filepath and not objects:
            raise FacewrightError("Select the rigged head's mesh objects, or choose a file or a folder")
        library, name = open_library(self.library), (self.name or self._source_name(context)).strip()
        library.require_free(name, self.overwrite)
        attributes, credit, sequences = attributes_of(self.attributes), self.credit, self.sequences
        warnings: list[str] = []
        if self.filepath:
            source = file_source(Path(bpy.path.abspath(self.filepath)), self.landmarks, warnings)
        else:
            source = scene_source(objects, self.landmarks, warnings)

        def job() -> Steps[Taken]:
            intake = yield from take_in(name, source, average_reference(), sequences)
            reference = replace(intake.reference, attributes=attributes, credit=credit)
            return Taken(library, replace(intake, reference=reference), warnings)

        return job()

    def write(self, context: Context, result: Taken) -> Report:
        from ..bridge.keys.shape_keys import MAX_NAME_BYTES
        from ..solver.keys.plan import slider_names

        library, intake, warnings = result
        keys = intake.reference.shapes.names
        if long := [key for key in keys if len(key.encode()) > MAX_NAME_BYTES]:
            raise FacewrightError(
                f'The key name "{long[0]}" is longer than Blender\'s {MAX_NAME_BYTES} bytes: shorten it'
            )
        entry = library.add(intake.reference, self.overwrite)
        show_library(context, library, entry.card.name)
        return {
            "summary": f'Added "{entry.card.name}" with {len(slider_names(keys))} expressions to {library.folder}',
            "name": entry.card.name,
            "path": str(entry.path),
            "keys": keys,
            "bones": entry.card.bones,
            "renamed": intake.renamed,
            "sequences": intake.sequences,
            "repaired": intake.repaired,
            "lacking": intake.lacking,
            "warnings": [*warnings, *_remarks(intake)],
        }

    def _source_name(self, context: Context) -> str:
        from ..formats.expression_folders import stands_for_folder

        if self.filepath:
            path = Path(bpy.path.abspath(self.filepath))
            return path.name if path.is_dir() else path.parent.name if stands_for_folder(path) else path.stem
        main = main_mesh(context) or next(iter(selected_meshes(context)), None)
        return main.name if main else ""


def _remarks(intake: "Intake") -> list[str]:
    lists: dict[str, list[str]] = {}
    for key, how in intake.repaired.items():
        lists.setdefault(f"Repaired so that {how}", []).append(key)
    lists |= {"Left out because they do not move the face": intake.empty, "ARKit keys that it lacks": intake.lacking}
    sides = ["Left and right were the viewer's, and are now the character's own"] if intake.exchanged else []
    return [*sides, *(f"{what}: {first_few(names)}" for what, names in lists.items() if names)]


CLASSES = (FACEWRIGHT_OT_add_reference,)
