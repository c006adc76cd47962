"""The add-on's preferences: where the library is, and what counts in a match."""

from typing import Any

import bpy
from bpy.props import FloatVectorProperty, StringProperty
from bpy.types import Context

from ..solver.library.criteria import PART_WEIGHTS

_ADD_ON = __package__.rpartition(".")[0]
PART_LABELS = {part: part.replace("_", " ").title() for part in PART_WEIGHTS}


class FacewrightPreferences(bpy.types.AddonPreferences):
    bl_idname = _ADD_ON

    library: StringProperty(
        name="Library Folder",
        description="Keep your own references in this folder. Leave it empty for a folder in your user data",
        subtype="DIR_PATH",
    )
    part_weights: FloatVectorProperty(
        name="Part Weights",
        description="Set how much this part's offset counts in a reference's score",
        size=len(PART_WEIGHTS),
        default=tuple(PART_WEIGHTS.values()),
        min=0,
        soft_max=1,
    )

    def draw(self, context: Context) -> None:
        self.layout.use_property_split = True
        self.layout.prop(self, "library")
        column = self.layout.column(align=True)
        for index, label in enumerate(PART_LABELS.values()):
            column.prop(self, "part_weights", index=index, text=label if index else f"Match Weight of {label}")


def preferences() -> Any:
    """None with the pip package, and under --factory-startup."""
    add_on = bpy.context.preferences.addons.get(_ADD_ON)
    return add_on.preferences if add_on else None
