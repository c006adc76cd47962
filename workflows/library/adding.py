"""Add Reference: keep a rigged head in the library, to rig other heads from."""

from dataclasses import replace

from bpy.types import Context

from ...bridge.character import main_mesh
from ...bridge.keys.shape_keys import require_short_names
from ...bridge.selection import selected_meshes
from ...formats.expression_folders import stands_for_folder
from ...formats.library.folders import average_reference
from ...formats.name_lists import first_few
from ...settings.root import Report
from ...solver.errors import FacewrightError
from ...solver.keys.plan import slider_names
from ...solver.library.intake import Intake, take_in
from ...solver.steps import Steps, within
from ..heads import whole_character
from ..workflow import Workflow
from .choice import open_library
from .listing import show_library
from .managing import attributes_of
from .sources import read_file_job, read_source_job


class AddReference(Workflow):
    def read(self, context: Context) -> None:
        options, objects = self.options, whole_character(context)
        if not options.filepath and not objects:
            raise FacewrightError("Select the rigged head's mesh objects, or choose a file or a folder")
        self.library, self.name = open_library(options.library), self.reference_name(context).strip()
        self.library.require_free(self.name, options.overwrite)
        self.attributes = attributes_of(options.attributes)
        self.warnings: list[str] = []
        if options.filepath:
            self.know_source = read_file_job(self.path, options.landmarks, self.warnings)
        else:
            self.know_source = read_source_job(objects, options.landmarks, self.warnings)

    def solve(self) -> Steps[None]:
        source = yield from within(self.know_source, 0, 0.4)
        self.intake = yield from within(take_in(self.name, source, average_reference(), self.options.sequences), 0.4, 1)

    def write(self, context: Context) -> Report:
        library, intake, keys = self.library, self.intake, self.intake.reference.shapes.names
        require_short_names(keys)
        reference = replace(intake.reference, attributes=self.attributes, credit=self.options.credit)
        entry = library.add(reference, self.options.overwrite)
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
            "warnings": [*self.warnings, *_remarks(intake)],
        }

    def reference_name(self, context: Context) -> str:
        """The one that is given, or else the source's."""
        if self.options.name:
            return self.options.name
        if self.options.filepath:
            path = self.path
            return path.name if path.is_dir() else path.parent.name if stands_for_folder(path) else path.stem
        main = main_mesh(context) or next(iter(selected_meshes(context)), None)
        return main.name if main else ""


def _remarks(intake: Intake) -> list[str]:
    lists: dict[str, list[str]] = {}
    for key, how in intake.repaired.items():
        lists.setdefault(f"Repaired so that {how}", []).append(key)
    lists |= {"Left out because they do not move the face": intake.empty, "ARKit keys that it lacks": intake.lacking}
    sides = ["Left and right were the viewer's, and are now the character's own"] if intake.exchanged else []
    return [*sides, *(f"{what}: {first_few(names)}" for what, names in lists.items() if names)]
