"""The options that choose a reference, declared once for every operator that needs one and for the panel's copy."""

from bpy.props import EnumProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty

from ..solver.library.criteria import CLASS_GROUPS, PART_WEIGHTS


class LibraryOption:
    library: StringProperty(
        name="Library",
        description="Use this library folder instead of the one in the preferences",
        subtype="DIR_PATH",
        options={"SKIP_SAVE"},
    )


class MatchOptions(LibraryOption):
    attributes: StringProperty(
        name="Attributes",
        description="Consider only references with all these attributes, such as: age=young|old, face=round, hero",
    )
    same_class: EnumProperty(
        name="Same Class",
        description="Consider only references that are of the head's own class in these",
        items=[(name, name.title(), f"Ask for the head's class of {name.lower()}") for name in CLASS_GROUPS],
        default=set(),
        options={"ENUM_FLAG"},
    )
    match_by: EnumProperty(
        name="Match By",
        description="Choose what the references are ranked by",
        items=(
            ("CURVES", "Feature Curves", "Rank by the weighted offsets of eyes, brows, nose, mouth and jaw line"),
            ("LANDMARKS", "Landmark Error", "Rank by the mean distance between the 14 landmarks"),
            ("VERTICES", "Vertex Error", "Rank by the mean distance of a reference's samples from the head's surface"),
            ("BOTH", "Both Errors", "Rank by the mean of the landmark error and the vertex error"),
        ),
    )
    max_landmark_error: FloatProperty(
        name="Max Landmark Error",
        description="Leave out references with a larger landmark error, in mm on a life-size head; 0 sets no limit",
        min=0,
        max=1000,
        step=10,
    )
    max_vertex_error: FloatProperty(
        name="Max Vertex Error",
        description="Leave out references with a larger vertex error, in mm on a life-size head; 0 sets no limit",
        min=0,
        max=1000,
        step=10,
    )
    part_weights: FloatVectorProperty(
        name="Part Weights",
        description="Weigh eyes, brows, nose, mouth and jaw line in the score; all zero leaves that to the preferences",
        size=len(PART_WEIGHTS),
        min=0,
        max=1000,
    )


class ReferenceOptions(MatchOptions):
    reference: StringProperty(
        name="Reference",
        description="Use this reference instead of the best match, or blend several, with commas between",
    )
    blend: IntProperty(
        name="Blend",
        description="Blend this many of the best matches that share a topology into one starting head",
        default=1,
        min=1,
        max=16,
    )
    blend_by: EnumProperty(
        name="Blend By",
        description="Choose the shares of blended references, where none are given by hand",
        items=(
            ("CLOSENESS", "Closeness", "Give closer references a larger share"),
            ("EQUAL", "Equally", "Give every reference the same share"),
        ),
    )
    shares: StringProperty(
        name="Shares",
        description="Give each blended reference its share of the neutral, the keys and the bones, such as: 2, 1, 1",
    )
    weight_shares: StringProperty(
        name="Weight Shares",
        description="Give each blended reference another share of the skin weights, such as: 1, 0, 0",
    )
