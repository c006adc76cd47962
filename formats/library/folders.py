"""The library: the bundled starter heads together with the references in the user's folder."""

import difflib
import hashlib
import os
import re
import sys
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...solver.errors import FacewrightError
from ...solver.library.card import Card
from ...solver.library.profile import Template
from ...solver.library.reference import Reference
from ..files import require_replaceable
from .index import read_cards
from .references import STARTER_FOLDER, SUFFIX, copy_reference, read_card, read_reference, write_reference

_LONGEST_NAME = 200
_PLAIN_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,47}")


class LibraryEntry(NamedTuple):
    card: Card
    path: Path
    starter: bool


def default_folder() -> Path:
    """Outside Blender's own folders, so that it outlives the extension and serves the command line too."""
    usual = {"win32": "AppData/Roaming", "darwin": "Library/Application Support"}.get(sys.platform, ".local/share")
    chosen = os.environ.get("XDG_DATA_HOME") or os.environ.get("APPDATA")
    return Path(chosen or Path.home() / usual, "facewright", "library")


@cache
def average_reference() -> Reference:
    return read_reference(STARTER_FOLDER / f"average{SUFFIX}")


@cache
def template() -> Template:
    return Template(average_reference().face)


class Library:
    """The folders as they are now. Names ignore case, and a user's reference hides a starter head of the same name."""

    def __init__(self, folder: Path | None = None, verify: bool = False) -> None:
        self.folder = folder or default_folder()
        self.warnings: list[str] = []
        self._entries = self._listed(STARTER_FOLDER, False)
        if self.folder.resolve() == STARTER_FOLDER.resolve():
            raise FacewrightError(f"{self.folder} holds the starter heads: choose a folder of your own as the library")
        if os.path.lexists(self.folder):
            self._entries |= self._listed(self.folder, verify)
        elif folder:
            self.warnings.append(f"The library folder {folder} does not exist, so there are only the starter heads")

    @property
    def entries(self) -> list[LibraryEntry]:
        """The user's own first."""
        return sorted(self._entries.values(), key=lambda entry: (entry.starter, _name_key(entry.card.name)))

    def __contains__(self, name: str) -> bool:
        return _name_key(name) in self._entries

    def __getitem__(self, name: str) -> LibraryEntry:
        if name in self:
            return self._entries[_name_key(name)]
        if (path := self._path(name)).is_file():
            read_card(path)  # to say what is wrong with it
        close = [self._entries[other].card.name for other in difflib.get_close_matches(_name_key(name), self._entries)]
        hint = f"; did you mean {', '.join(close)}?" if close else ""
        raise FacewrightError(f'There is no reference "{name}" among the starter heads or in {self.folder}{hint}')

    def load(self, name: str) -> Reference:
        return read_reference(self[name].path)

    def require_free(self, name: str, overwrite: bool = False) -> Path:
        """The file that a reference of this name may be written to."""
        if not name.strip() or len(name) > _LONGEST_NAME or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
            raise FacewrightError(f"A reference needs a name: one line of at most {_LONGEST_NAME} letters")
        if name not in self:
            if os.path.lexists(path := self._path(name)):
                raise FacewrightError(f'{path} is in the way of "{name}": move that file, or choose another name')
            return path
        if self[name].starter:
            raise FacewrightError(f'"{name}" is the name of a starter head: choose another')
        if not overwrite:
            raise FacewrightError(f'"{name}" already exists in {self.folder}: choose another name, or overwrite it')
        return self[name].path

    def add(self, reference: Reference, overwrite: bool = False) -> LibraryEntry:
        path = self.require_free(reference.name, overwrite)
        card = Card.of(replace(reference, name=reference.name.strip()), template())
        write_reference(path, reference, card, overwrite=overwrite)
        return self._note(card, path)

    def edit(self, name: str, new_name: str, attributes: Mapping[str, str], credit: str) -> LibraryEntry:
        old = self._own(name)
        require_replaceable(old.path)
        stays = _name_key(new_name) == _name_key(name)
        path = self.require_free(new_name, overwrite=stays)
        card = replace(old.card, name=new_name.strip(), attributes=attributes, credit=credit)
        copy_reference(old.path, path, card, overwrite=stays)
        if not stays:
            self.remove(name)
        return self._note(card, path)

    def remove(self, name: str) -> LibraryEntry:
        entry = self._own(name)
        require_replaceable(entry.path)
        try:
            entry.path.unlink()
        except OSError as error:
            raise FacewrightError(f"Cannot remove {entry.path}: {error.strerror}") from error
        return self._entries.pop(_name_key(name))

    def _note(self, card: Card, path: Path) -> LibraryEntry:
        self._entries[_name_key(card.name)] = LibraryEntry(card, path, False)
        return self[card.name]

    def _own(self, name: str) -> LibraryEntry:
        if self[name].starter:
            raise FacewrightError(f'"{name}" is a starter head, which cannot be changed or removed')
        return self[name]

    def _path(self, name: str) -> Path:
        """A name that is not safe on every file system is shortened, and gets a hash to keep it unique."""
        stem = _name_key(name)
        if not _PLAIN_NAME.fullmatch(stem):
            words = "-".join(re.findall("[a-z0-9]+", stem))[:48] or "reference"
            stem = f"{words}+{hashlib.sha256(stem.encode(errors='replace')).hexdigest()[:10]}"
        return self.folder / (stem + SUFFIX)

    def _listed(self, folder: Path, verify: bool) -> dict[str, LibraryEntry]:
        entries: dict[str, LibraryEntry] = {}
        starter = folder == STARTER_FOLDER
        for file, card in read_cards(folder, verify, self.warnings).items():
            first = entries.setdefault(_name_key(card.name), LibraryEntry(card, folder / file, starter))
            if first.card is not card:
                self.warnings.append(
                    f'Skipped a reference. {folder / file} is called "{card.name}", like {first.path.name}'
                )
        return entries


def _name_key(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).casefold()
