"""The end of a batch: every head's checks, worst first, as text, as JSON and as pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..bridge.files.pictures import letterings, read_png, save_png
from ..bridge.keys.shape_keys import read_shapes
from ..formats.batch_records import BatchItem
from ..formats.files import write_json
from ..solver.contact_sheet import Portraits, captioned, tiled
from ..solver.keys.spelling import arkit_keys
from ..solver.steps import finish
from ..workflows.heads import read_anatomy_job

Row = dict[str, Any]
_HEADS_PER_SHEET, _COLUMNS = 60, 10
# One face that would show most faults.
_SHOWN = {"eyeBlinkLeft": 1, "browInnerUp": 1, "mouthSmileLeft": 0.8, "mouthSmileRight": 0.8, "jawOpen": 0.4}


def save_tile(meshes: Sequence[Any], path: Path) -> None:
    """A picture of the freshly rigged head."""
    known = finish(read_anatomy_job(meshes))
    spelt = arkit_keys(key.name for obj in meshes if obj.data.shape_keys for key in obj.data.shape_keys.key_blocks)
    weights = {key: weight for name, weight in _SHOWN.items() for key in spelt.get(name, ())}
    save_png(path, Portraits(known.head, known.paint, known.anatomy).draw(read_shapes(known.head, weights), weights))


def summarise(items: Sequence[BatchItem], errors: Mapping[BatchItem, str], folder: Path) -> list[str]:
    """Write summary.json and the contact sheets, and return the lines to print."""
    rows = {item: _row(item, errors.get(item)) for item in items}
    ranked = sorted(items, key=lambda item: -_badness(rows[item]))
    write_json(folder / "summary.json", [rows[item] for item in ranked])
    _save_sheets({item: rows[item] for item in ranked if item not in errors and item.tile.is_file()}, folder)
    width = max(len(item.source.name) for item in items)
    return [f"{rows[item]['status']:6} {item.source.name:{width}}  {_details(rows[item])}" for item in ranked]


def _row(item: BatchItem, error: str | None) -> Row:
    if error:
        return {"name": item.source.name, "status": "failed", "error": error}
    record = item.read_record()
    passed = all(check["passed"] for check in record["checks"].values())
    return {
        "name": item.source.name,
        "status": "ok" if passed and not record["warnings"] else "look",
        "output": item.output.name,
        **{field: record[field] for field in ("reference", "checks", "warnings", "seconds")},
    }


def _badness(row: Row) -> float:
    """The check that is furthest over its limit, as a multiple of that; any warning counts as reaching the limit."""
    if "error" in row:
        return float("inf")
    return max([len(row["warnings"]) > 0, *(check["value"] / check["limit"] for check in row["checks"].values())])


def _details(row: Row) -> str:
    if "error" in row:
        return row["error"]
    over = [f"{name} {c['value']:.2f} {c['unit']} (over)" for name, c in row["checks"].items() if not c["passed"]]
    checks = over or [f"{len(row['checks'])} checks passed"]
    return ", ".join([*checks, *([f"warnings: {len(row['warnings'])}"] if row["warnings"] else [])])


def _save_sheets(rows: Mapping[BatchItem, Row], folder: Path) -> None:
    labels = [(item.tile, item.output.stem + ("" if row["status"] == "ok" else " (!)")) for item, row in rows.items()]
    for page, first in enumerate(range(0, len(labels), _HEADS_PER_SHEET), 1):
        shown = labels[first : first + _HEADS_PER_SHEET]
        captions = letterings(label for _, label in shown)
        sheet = tiled([captioned(read_png(tile), captions[label]) for tile, label in shown], _COLUMNS)
        save_png(folder / ("summary.png" if page == 1 else f"summary-{page}.png"), sheet)
