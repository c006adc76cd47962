"""Failed checks and doubtful parts, as warnings and as the panel's list of places to look at."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bpy.types import Context

from ...bridge.records.places import place_text
from ...settings.parts import PART_LABELS
from ...settings.root import Report
from ...solver.anatomy.analysis import Doubt
from ...solver.anatomy.face import Part
from ...solver.arrays import Ints
from ...solver.checks.check import Check
from ...solver.errors import FacewrightError, quoted
from ..heads import KnownHead
from ..reports import check_warning

_MOST_DOUBTS = 5


def list_findings(context: Context, known: KnownHead, checks: Mapping[str, Check] | None = None) -> Report:
    """Fill the panel's list, and return the report's `doubts` and `warnings`. Without `checks`, earlier ones stay."""
    head, listed = known.head, context.scene.facewright.findings
    for index in reversed(range(len(listed))):
        if checks is not None or listed[index].is_doubt:
            listed.remove(index)

    def add(text: str, rows: Ints, remedy: Part | None, is_doubt: bool) -> str:
        item = listed.add()
        item.text, item.place, item.is_doubt = text, place_text(head, rows), is_doubt
        item.remedy = "" if remedy is None else remedy.name
        return text

    failed = [check for check in (checks or {}).values() if not check.passed]
    warnings = [add(check_warning(check, head.owners(check.rows)), check.rows, check.remedy, False) for check in failed]
    doubts = _merged(known)
    unsure = [add(_warning(doubt, head.owners(doubt.rows)), doubt.rows, doubt.rival, True) for doubt in doubts]
    if more := unsure[_MOST_DOUBTS:]:
        unsure[_MOST_DOUBTS:] = [f"The panel and the report have {len(more)} more under doubtful parts"]
    return {
        "doubts": [
            {
                "objects": head.owners(doubt.rows),
                "vertices": len(doubt.rows),
                "part": doubt.part.name.lower(),
                "rival": doubt.rival.name.lower(),
                "confidence": round(float(doubt.confidence), 3),
            }
            for doubt in doubts
        ],
        "warnings": warnings + unsure,
    }


def chosen_finding(context: Context, index: int) -> Any:
    findings = context.scene.facewright.findings
    if index >= len(findings):
        raise FacewrightError(f"There is no finding {index}: the last is {len(findings) - 1}")
    return findings[index]


def _merged(known: KnownHead) -> list[Doubt]:
    """One for each object and pair of parts, the closest decision first."""
    groups: dict[tuple[str, Part, Part], list[Doubt]] = {}
    for doubt in sorted(known.anatomy.doubts, key=lambda doubt: doubt.confidence):
        groups.setdefault((known.head.owners(doubt.rows)[0], Part(doubt.part), Part(doubt.rival)), []).append(doubt)
    return [
        Doubt(np.unique(np.concatenate([doubt.rows for doubt in group])), part, rival, group[0].confidence)
        for (_, part, rival), group in groups.items()
    ]


def _warning(doubt: Doubt, objects: list[str]) -> str:
    part, rival = PART_LABELS[doubt.part.name], PART_LABELS[doubt.rival.name]
    return f"{len(doubt.rows):,} vertices of {quoted(objects)} were taken for {part}, but may be {rival}"
