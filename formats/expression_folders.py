"""A folder of meshes as a source: one neutral, one file for each expression, and subfolders of numbered frames."""

from collections.abc import Sequence
from pathlib import Path

from ..solver.errors import FacewrightError
from .files import files_by_stem

_NEUTRAL = "neutral"


def stands_for_folder(path: Path) -> bool:
    """Whether this is a neutral in a format without keys, which selects its folder in a file browser."""
    return _NEUTRAL in path.stem.lower() and path.suffix.lower() in (".obj", ".ply") and path.is_file()


def expression_files(folder: Path, suffixes: Sequence[str]) -> tuple[Path, dict[str, Path]]:
    """The neutral, and the others by key name. A frame in a subfolder is named `subfolder/file`."""
    files = files_by_stem(folder, suffixes)
    neutrals = [stem for stem in files if _NEUTRAL in stem.lower()]
    neutrals = [stem for stem in neutrals if stem.lower() == _NEUTRAL] or neutrals
    if len(neutrals) != 1:
        found = f"{len(neutrals)}: {', '.join(neutrals)}" if neutrals else "none"
        raise FacewrightError(f'{folder} needs one mesh with "{_NEUTRAL}" in its name, and has {found}')
    neutral = files.pop(neutrals[0])
    # Beside bob_neutral_v2, the file bob_smile_v2 is the key smile.
    before, _, after = neutral.stem.lower().partition(_NEUTRAL)
    if all(stem.lower().startswith(before) and stem.lower()[len(before) + 1 :].endswith(after) for stem in files):
        files = {stem[len(before) : len(stem) - len(after)] or stem: path for stem, path in files.items()}
    for inner in sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")):
        frames = [path for path in inner.glob("[!.]*[0-9].*") if path.suffix.lower() == neutral.suffix.lower()]
        files |= {f"{inner.name}/{_frame_number(path.stem)}": path for path in sorted(frames)}
    if not files:
        raise FacewrightError(f"{folder} has no expression beside {neutral.name}")
    return neutral, files


def _frame_number(stem: str) -> str:
    return stem[len(stem.rstrip("0123456789")) :]
