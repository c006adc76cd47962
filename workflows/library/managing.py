"""List, rename, retag and remove references."""

from bpy.types import Context

from ...formats.name_lists import join_names, split_names
from ...settings.root import Report
from ...solver.errors import FacewrightError
from ...solver.library.criteria import attribute_pair
from ..workflow import Workflow
from .choice import open_library
from .listing import show_library


class ListReferences(Workflow):
    def read(self, context: Context) -> None:
        self.library = open_library(self.options.library, verify=True)

    def write(self, context: Context) -> Report:
        card = self.library[self.options.name].card if self.options.name else None
        rows = show_library(context, self.library, card.name if card else "")
        shown = [{**row, "key_names": card.keys} for row in rows if row["name"] == card.name] if card else rows
        own = sum(not row["starter"] for row in rows)
        return {
            "summary": f"{len(rows) - own} starter heads, and {own} of your own in {self.library.folder}",
            "folder": str(self.library.folder),
            "references": shown,
            "warnings": self.library.warnings,
        }


class _ChangeReference(Workflow):
    def read(self, context: Context) -> None:
        if not self.options.name.strip():
            raise FacewrightError("Name the reference to change")
        self.library = open_library(self.options.library)


class EditReference(_ChangeReference):
    def write(self, context: Context) -> Report:
        options, old, is_set = self.options, self.library[self.options.name].card, self.options.is_property_set
        attributes = attributes_of(options.attributes) if is_set("attributes") else dict(old.attributes)
        attributes |= attributes_of(options.tag)
        for name in attributes_of(options.untag):
            if attributes.pop(name, None) is None:
                raise FacewrightError(f'"{old.name}" has no attribute "{name}"')
        new_name = options.new_name if is_set("new_name") else old.name
        card = self.library.edit(
            old.name, new_name, attributes, options.credit if is_set("credit") else old.credit
        ).card
        _follow(context, old.name, [card.name])
        show_library(context, self.library, card.name)
        return {"summary": f'Saved "{card.name}"', "name": card.name, "attributes": card.attributes}


class RemoveReference(_ChangeReference):
    def write(self, context: Context) -> Report:
        name = self.library.remove(self.options.name).card.name
        _follow(context, name, [])
        show_library(context, self.library)
        return {"summary": f'Removed "{name}"', "name": name}


def attributes_of(text: str) -> dict[str, str]:
    return dict(map(attribute_pair, split_names(text)))


def _follow(context: Context, old: str, new: list[str]) -> None:
    """Keep the panel's choice from naming a reference that is gone."""
    options = context.scene.facewright.rig
    if old in (names := split_names(options.reference)):
        options.reference = join_names(each for name in names for each in (new if name == old else [name]))
