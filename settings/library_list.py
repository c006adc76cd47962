"""`window_manager.facewright_library`: the references that the panel lists. Neither saved nor undone."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    FloatVectorProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)
from bpy.types import Context

from ..formats.name_lists import join_names
from ..solver.library.criteria import PART_WEIGHTS, attribute_text


class FacewrightListedReference(bpy.types.PropertyGroup):
    attributes: StringProperty()
    classes: StringProperty()
    credit: StringProperty()
    path: StringProperty()
    starter: BoolProperty()
    key_count: IntProperty()
    bones: IntProperty()
    lacking: IntProperty()
    score: FloatProperty()
    offsets: FloatVectorProperty(size=len(PART_WEIGHTS))
    landmark_error: FloatProperty()
    vertex_error: FloatProperty()


class FacewrightLibraryList(bpy.types.PropertyGroup):
    references: CollectionProperty(type=FacewrightListedReference)
    active: IntProperty(name="Reference", description="Show this reference's details")
    head: StringProperty(description="See which head the scores are for; empty if there are none")
    head_classes: StringProperty()
    best: StringProperty()
    key_names: StringProperty()

    def fill(self, rows: Sequence[Mapping[str, Any]], key_names: Iterable[str], active: str = "") -> None:
        """`rows` are the references as an operator reports them."""
        self.references.clear()
        self.head = self.head_classes = self.best = ""
        self.key_names = join_names(key_names)
        self.active = next((index for index, row in enumerate(rows) if row["name"] == active), 0)
        for row in rows:
            item = self.references.add()
            item.name, item.credit, item.path, item.starter = row["name"], row["credit"], row["path"], row["starter"]
            item.attributes, item.classes = attributes_text(row["attributes"]), classes_text(row["classes"])
            item.key_count, item.bones = row["keys"], row["bones"]
            if "score" in row:
                item.score, item.offsets, item.lacking = row["score"], [*row["offsets"].values()], len(row["lacking"])
                item.landmark_error, item.vertex_error = row["landmark_error"], row["vertex_error"] or 0


def attributes_text(attributes: Mapping[str, str]) -> str:
    """As the `attributes` of an operator take them."""
    return ", ".join(join_names([attribute_text(name, value)]) for name, value in attributes.items())


def classes_text(classes: Mapping[str, str]) -> str:
    return ", ".join(f"{value} {name.replace('_', ' ')}" for name, value in classes.items())


def library_list(context: Context) -> Any:
    return context.window_manager.facewright_library


def register() -> None:
    bpy.types.WindowManager.facewright_library = PointerProperty(type=FacewrightLibraryList)


def unregister() -> None:
    del bpy.types.WindowManager.facewright_library
