"""Reading text and writing whole files, with errors that name the file."""

import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from charset_normalizer import from_bytes

from ..solver.errors import FacewrightError

ASSETS = Path(__file__).parents[1] / "assets"
# What Excel and Notepad write. With every code page to choose from, a short file is often taken for the wrong one.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# The suffixes whose file type is known, and which another type may therefore not replace.
_KINDS = {
    *(".blend", ".blend1", ".glb", ".gltf", ".bin", ".vrm", ".fbx", ".obj", ".mtl", ".ply", ".stl", ".fwref"),
    *(".png", ".jpg", ".jpeg", ".exr", ".tga", ".tif", ".tiff", ".mp4", ".wav", ".npy", ".json", ".csv", ".tsv", ".py"),
}


class _Pending(NamedTuple):
    cleanup: ExitStack
    moves: dict[Path, Path]  # by destination, the scratch file


_pending: ContextVar[_Pending | None] = ContextVar("pending", default=None)


def read_text(path: Path) -> str:
    """In any of the encodings above, with every kind of line ending as a newline."""
    with reading(path):
        match = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False).best()
    if match is None:
        raise FacewrightError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text: save it as UTF-8")
    return str(match).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FacewrightError(f"Cannot read {path}: {error.strerror}") from error


def write_json(path: Path, content: Any) -> None:
    require_kind(path, ".json")
    with replacing(path) as scratch:
        text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace")


def files_in(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """The folder's files of these kinds, in name order. Hidden files are left out."""
    try:
        paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")
    except OSError as error:
        raise FacewrightError(f"Cannot read the folder {folder}: {error.strerror}") from error
    if not paths:
        raise FacewrightError(f"{folder} has no {', '.join(suffixes)} file")
    return paths


def files_by_stem(folder: Path, suffixes: Sequence[str]) -> dict[str, Path]:
    """`files_in`, by name without the suffix."""
    found: dict[str, Path] = {}
    for path in files_in(folder, suffixes):
        if found.setdefault(path.stem, path) != path:
            raise FacewrightError(f"{folder} has both {found[path.stem].name} and {path.name}: keep one of them")
    return found


def is_same_file(a: Path, b: Path) -> bool:
    """Through links and other spellings of a path, whether or not the file exists yet."""
    with suppress(OSError):
        return a.samefile(b)
    return os.path.normcase(os.path.realpath(a)) == os.path.normcase(os.path.realpath(b))


def require_kind(path: Path, *suffixes: str) -> None:
    """Refuse to write a file of one kind over a file of another."""
    suffix = Path(os.path.realpath(path)).suffix.lower()
    if suffix in _KINDS and suffix not in suffixes and path.exists():
        raise FacewrightError(f"Cannot write {path}: a {suffixes[0]} file would replace that {suffix} file")


def require_replaceable(path: Path) -> None:
    """A rename replaces a read-only file, and root may write anywhere, so the mode is looked at here."""
    with _writing(path):
        if path.is_dir():
            raise FacewrightError(f"Cannot write {path}: it is a folder")
        if path.exists() and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
            raise FacewrightError(f"Cannot write {path}: it is read-only")
        if not (above := next(folder for folder in path.absolute().parents if folder.exists())).is_dir():
            raise FacewrightError(f"Cannot write {path}: {above.name} is not a folder")


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Files that are written inside appear when it ends, in the order that they were finished, or not at all."""
    if _pending.get():
        yield
        return
    with ExitStack() as cleanup:
        pending = _Pending(cleanup, {})
        cleanup.callback(_pending.reset, _pending.set(pending))
        yield
        for path, scratch in pending.moves.items():
            with _writing(path):
                if path.exists():
                    shutil.copymode(path, scratch)
                scratch.replace(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path to write to, alone in its folder. It becomes `path` in one step, if the block succeeds."""
    require_replaceable(path)
    real = Path(os.path.realpath(path))  # a link stays a link
    with all_or_nothing(), _writing(path):
        pending = _pending.get()
        assert pending
        for folder in reversed([folder for folder in real.parents if not folder.exists()]):
            folder.mkdir(exist_ok=True)
            pending.cleanup.callback(_remove_if_empty, folder)
        private = pending.cleanup.enter_context(tempfile.TemporaryDirectory(dir=real.parent, prefix=".facewright-"))
        yield Path(private, path.name)
        pending.moves[real] = Path(private, path.name)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FacewrightError(f"Cannot write {path}: {error.strerror or error}") from error


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
