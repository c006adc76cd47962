"""A batch's record of each head, so that a second run can skip it and a summary can show it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..solver.errors import FacewrightError
from .files import files_in, reading, write_json

FORMAT = 1
Record = dict[str, Any]


@dataclass(frozen=True)
class BatchItem:
    source: Path
    output: Path

    @property
    def landmarks(self) -> Path:
        return self.source.with_suffix(".landmarks.json")

    @property
    def record(self) -> Path:
        return self.output.parent / "reports" / f"{self.output.name}.json"

    @property
    def tile(self) -> Path:
        return self.record.with_suffix(".png")

    def recipe(self, options: str) -> str:
        """A hash of everything that the output is made from."""
        parts = [digest(self.source), digest(self.landmarks) if self.landmarks.is_file() else "", options]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()

    def read_record(self) -> Record:
        """Empty unless a batch has written the output."""
        try:
            record = json.loads(self.record.read_bytes())
        except (OSError, ValueError):
            return {}
        return record if isinstance(record, dict) and record.get("format") == FORMAT and self.output.is_file() else {}

    def write_record(self, report: Record, recipe: str, written: Path) -> None:
        """Call this before `written` becomes the output: one without a record is taken for someone else's file."""
        replaced = digest(self.output) if self.output.is_file() else ""
        marks = {"recipe": recipe, "output_sha256": digest(written), "replaced_sha256": replaced}
        write_json(self.record, {"format": FORMAT, **marks, **report})

    def is_due(self, recipe: str) -> bool:
        """Refuses to replace what a batch did not write, or what has been edited since."""
        if not self.output.exists():
            return True
        record, present = self.read_record(), digest(self.output)
        as_written = present == record.get("output_sha256")
        if not as_written and present == record.get("replaced_sha256"):
            return True  # killed between the record and the output
        if record.get("recipe") == recipe:
            return False
        if not as_written:
            raise FacewrightError(
                f"{self.output} was not made by this batch, or was edited: move it, or pass --overwrite"
            )
        return True


def batch_items(folder: Path, suffixes: Sequence[str], output: Path, suffix: str) -> list[BatchItem]:
    """`head.fbx` becomes `head.blend`; or `head.fbx.blend` if there is a `head.obj` too."""
    files = files_in(folder, suffixes)
    if output.resolve() == folder.resolve():
        raise FacewrightError(
            f"The rigs would overwrite the heads in {folder}, or be taken for heads: use another folder"
        )
    claims = [name.casefold() for path in files for name in (path.stem, path.name)]
    names = [path.stem if claims.count(path.stem.casefold()) == 1 else path.name for path in files]
    return [BatchItem(path, output / f"{name}{suffix}") for path, name in zip(files, names, strict=True)]


def digest(path: Path) -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
