"""Match References: rank the library by its likeness to the selected head."""

from typing import TYPE_CHECKING, NamedTuple

from bpy.types import Context

from ..bridge.selection import selected_meshes
from ..formats.name_lists import split_names
from ..settings.library_list import classes_text, library_list
from ..settings.reference_options import MatchOptions
from ..settings.rig_options import KeyOptions
from ..solver.keys.names import ARKIT
from ..solver.steps import Progress, Steps, within
from .head_anatomy import KnownHead, LandmarksOption, read_anatomy_job
from .library_operator import described, show_rows
from .reference_choice import criteria_of, open_library
from .runner import JobOperator, Report
from .wanted_keys import wanted_keys

if TYPE_CHECKING:
    from ..formats.library.folders import Library
    from ..solver.library.ranking import Match


class Matched(NamedTuple):
    known: KnownHead
    classes: dict[str, str]
    library: "Library"
    ranked: list["Match"]


class FACEWRIGHT_OT_match_references(LandmarksOption, KeyOptions, MatchOptions, JobOperator):
    """Score the library's references by their likeness to the selected head, and list the closest first"""

    bl_idname = "facewright.match_references"
    bl_label = "Match References"
    bl_options = set()
    needs_rest_pose = True

    def read(self, context: Context) -> Steps[Matched]:
        from ..formats.library.folders import template
        from ..solver.library.classes import classify
        from ..solver.library.ranking import rank

        library, criteria = open_library(self.library), criteria_of(self)
        wanted = wanted_keys(self.key_sets, split_names(self.single_keys), ARKIT)
        know_head = read_anatomy_job(selected_meshes(context), self.landmarks)

        def job() -> Steps[Matched]:
            known = yield from within(know_head, 0, 0.8)
            yield Progress("Matching", 0.8)
            face, cards = known.anatomy.face, [entry.card for entry in library.entries]
            profile = template().profile(face)
            return Matched(known, classify(profile[None])[0], library, rank(face, profile, cards, criteria, wanted))

        return job()

    def write(self, context: Context, result: Matched) -> Report:
        from ..formats.library_choice import match_figures, passed_over

        known, classes, library, ranked = result
        best, by_score = ranked[0], sorted(ranked, key=lambda match: match.score)
        rows = [{**described(library[match.card.name], match.classes), **match_figures(match)} for match in by_score]
        show_rows(context, library, rows, best.card.name)
        listed = library_list(context)
        listed.head, listed.head_classes, listed.best = known.skin_object, classes_text(classes), best.card.name
        return {
            "summary": f"Best of {len(rows)} references: {best.card.name}, {best.score:.2f} mm from the head",
            "reference": best.card.name,
            "classes": classes,
            "references": rows,
            "warnings": [*known.warnings, *library.warnings, *passed_over(ranked, best)],
        }


CLASSES = (FACEWRIGHT_OT_match_references,)
