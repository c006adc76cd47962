"""Match References: rank the library by its likeness to the selected head."""

from bpy.types import Context

from ...bridge.selection import selected_meshes
from ...formats.library.folders import template
from ...settings.library_list import classes_text, library_list
from ...settings.root import Report
from ...solver.library.classes import classify
from ...solver.library.ranking import rank
from ...solver.steps import Progress, Steps, within
from ..heads import read_anatomy_job
from ..workflow import Workflow
from .choice import criteria_of, match_figures, open_library, passed_over, wanted_keys
from .listing import described, show_rows


class MatchReferences(Workflow):
    needs_rest_pose = True

    def read(self, context: Context) -> None:
        self.library, self.criteria = open_library(self.options.library), criteria_of(self.options)
        self.wanted = wanted_keys(self.options)
        self.know_head = read_anatomy_job(selected_meshes(context), self.options.landmarks)

    def solve(self) -> Steps[None]:
        self.known = yield from within(self.know_head, 0, 0.8)
        yield Progress("Matching", 0.8)
        face, cards = self.known.anatomy.face, [entry.card for entry in self.library.entries]
        profile = template().profile(face)
        self.classes, self.ranked = classify(profile[None])[0], rank(face, profile, cards, self.criteria, self.wanted)

    def write(self, context: Context) -> Report:
        known, classes, library, ranked = self.known, self.classes, self.library, self.ranked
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
