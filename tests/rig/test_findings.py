"""Failed checks and doubtful parts reach the report and the panel, whose buttons select and correct them."""

from dataclasses import replace

import bmesh
import bpy
import numpy as np
import pytest
from support.heads import add_sample

from facewright.bridge.files.pictures import read_png
from facewright.bridge.records.parts import read_assigned_parts, selected_vertices
from facewright.solver.anatomy.analysis import Doubt
from facewright.solver.anatomy.face import Part
from facewright.workflows import heads

ops = bpy.ops.facewright
FEW = {"key_sets": set(), "single_keys": "jawOpen, browInnerUp", "reference": "average"}


@pytest.fixture
def still_brows(scene, tmp_path):
    """The findings of a rig whose brows were made still."""
    ops.import_landmarks(filepath=add_sample(tmp_path))
    bpy.context.view_layer.objects.active = bpy.data.objects["Brows"]
    ops.assign_part(part="STILL")
    bpy.context.view_layer.objects.active = bpy.data.objects["Head"]
    ops.rig_face(**FEW)
    return scene.facewright.findings


def test_a_failed_check_names_its_object_and_key_and_one_click_mends_it(still_brows, report):
    check, (warning,) = report()["checks"]["no_part_on_skin"], report()["warnings"]
    assert (check["passed"], check["objects"], check["key"]) == (False, ["Brows"], "browInnerUp")
    assert '"Brows" in browInnerUp' in warning and [finding.text for finding in still_brows] == [warning]

    ops.select_finding(index=0)
    assert bpy.context.mode == "EDIT_MESH" and bpy.context.object.name == "Brows"
    bpy.ops.object.mode_set(mode="OBJECT")
    assert [obj.name for obj in bpy.data.objects if selected_vertices(obj.data).any()] == ["Brows"]

    ops.assign_finding(index=0)
    assert not still_brows and (read_assigned_parts([bpy.data.objects["Brows"]]) == Part.FOLLOWER).all()
    ops.rig_face(**FEW)
    assert "Brows" in report()["objects"] and not report()["warnings"] and not ops.select_finding.poll()


def test_a_finding_outlives_sculpting_but_not_a_change_of_the_mesh(still_brows):
    brows = bpy.data.objects["Brows"]
    brows.data.vertices[0].co.z += 0.001
    assert ops.select_finding(index=0) == {"FINISHED"}
    mesh = bmesh.from_edit_mesh(brows.data)
    mesh.verts.remove(next(iter(mesh.verts)))
    for operator in (ops.select_finding, ops.assign_finding):
        with pytest.raises(RuntimeError, match='"Brows" was edited'):
            operator(index=0)
    with pytest.raises(RuntimeError, match="no finding 3"):
        ops.select_finding(index=3)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert (read_assigned_parts([brows]) == Part.STILL).all()


def test_doubts_of_one_object_and_pair_of_parts_are_one_warning(still_brows, report, monkeypatch):
    analyse = heads.analyse

    def doubting(head, *arguments, **named):
        anatomy = yield from analyse(head, *arguments, **named)
        halves = np.array_split(np.arange(len(head.vertices))[dict(head.spans())["Tongue"]], 2)
        doubts = (
            Doubt(rows, Part.TONGUE, Part.LOWER_TEETH, sure) for rows, sure in zip(halves, (0.3, 0.1), strict=True)
        )
        return replace(anatomy, doubts=tuple(doubts))

    monkeypatch.setattr(heads, "analyse", doubting)
    tongue = bpy.data.objects["Tongue"]
    count = len(tongue.data.vertices)
    for run in (ops.find_parts, lambda: ops.rig_face(**FEW), ops.find_parts):
        run()
        assert report()["doubts"] == [
            {"objects": ["Tongue"], "vertices": count, "part": "tongue", "rival": "lower_teeth", "confidence": 0.1}
        ]
        assert report()["warnings"][-1].endswith('of "Tongue" were taken for Tongue, but may be Lower Teeth')
        assert [finding.is_doubt for finding in still_brows] == [False, True]
    ops.assign_finding(index=1)
    assert (read_assigned_parts([tongue]) == Part.LOWER_TEETH).all()


def test_the_sheet_shows_the_heads_own_colour_and_alpha(still_brows, tmp_path):
    def green_pixels(alpha):
        material = bpy.data.materials.new("Green")
        material.use_nodes = True
        shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
        shader.inputs["Base Color"].default_value, shader.inputs["Alpha"].default_value = (0, 1, 0, 1), alpha
        bpy.data.objects["Brows"].material_slots[0].material = material
        ops.draw_sheet(filepath=str(tmp_path / "sheet.png"))
        red, green, _ = np.moveaxis(read_png(tmp_path / "sheet.png"), -1, 0)
        return (green > red + 0.4).sum()

    assert green_pixels(1) > 300 and green_pixels(0) == 0
