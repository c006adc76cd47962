"""What a click starts: jobs stepped from a timer, with Esc, errors and drags in between."""

from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from mathutils import Vector
from support.bone_rigs import add_posed_copy, add_tube, select
from support.clicks import FakeWindow, Proxy, event
from support.heads import SAMPLE, add_sample
from support.shoots import open_shoot
from support.slider_rigs import linked_rig

from facewright.bridge.mesh import picking
from facewright.bridge.mesh.meshes import coordinates
from facewright.operators import marker_tools, runner
from facewright.solver.anatomy import analysis
from facewright.solver.skinning.posing import Poser

ops = bpy.ops.facewright
QUICK = {"key_sets": set(), "single_keys": "jawOpen", "reference": "average", "in_betweens": False}
WORKING, FINISHED, CANCELLED = {"PASS_THROUGH"}, {"FINISHED"}, {"CANCELLED"}


@pytest.fixture
def window(scene, monkeypatch):
    window = FakeWindow(monkeypatch)
    yield window
    runner._stop(window.context)


def scene_state():
    bpy.context.view_layer.update()
    objects = bpy.data.objects
    keys = [key for owner in bpy.data.shape_keys for key in owner.key_blocks]
    return {
        "data": [kind.keys() for kind in (objects, bpy.data.meshes, bpy.data.armatures, bpy.data.actions)],
        "objects": [(obj.parent, obj.mode, obj.modifiers.keys(), obj.vertex_groups.keys()) for obj in objects],
        "keys": [(key.name, key.mute, key.value, coordinates(key.points).tobytes()) for key in keys],
        "bones": [bone.matrix_basis.copy() for obj in objects if obj.pose for bone in obj.pose.bones],
        "rest": [armature.pose_position for armature in bpy.data.armatures],
        "selection": (bpy.context.active_object, bpy.context.selected_objects, bpy.context.scene.frame_current),
    }


def test_a_click_rigs_in_steps_and_greys_the_other_buttons(window, tmp_path, report):
    rigging = window.click("rig_face", landmarks=add_sample(tmp_path), **QUICK)
    assert window.send(rigging, "MOUSEMOVE") == WORKING and not ops.find_parts.poll()
    job, shown = bpy.context.window_manager.facewright, []
    for status in window.ticks(rigging):
        shown.append((status, job.stage, job.fraction))
    statuses, stages, fractions = zip(*shown, strict=True)
    assert statuses == (*[WORKING] * (len(shown) - 1), FINISHED) and len(set(stages)) > 3 and stages[-1] == ""
    assert 0 <= fractions[0] < 0.5 < fractions[-2] <= 1
    assert report()["keys"] == ["jawOpen"] and rigging.messages[-1] == ("INFO", report()["summary"])
    assert ops.find_parts.poll()


def test_esc_changes_nothing(window, tmp_path):
    marks, before = add_sample(tmp_path), scene_state()
    rigging = window.click("rig_face", landmarks=marks, **QUICK)
    assert [window.send(rigging, "TIMER") for _ in range(4)] == [WORKING] * 4
    assert window.send(rigging, "ESC", "RELEASE") == WORKING and window.send(rigging, "ESC") == CANCELLED
    assert scene_state() == before and not window.timers and ops.rig_face.poll()
    assert not bpy.context.window_manager.facewright.stage


def test_an_error_in_a_job_is_reported_and_ends_it(window, tmp_path, report):
    finding = window.click("rig_face", landmarks=add_sample(tmp_path), **QUICK)
    bpy.data.objects.remove(bpy.data.objects["Eyes"])
    assert [*window.ticks(finding)][-1] == CANCELLED and finding.messages == [("ERROR", report()["error"])]
    assert '"Eyes" was deleted' in report()["error"] and not bpy.data.shape_keys and ops.rig_face.poll()


def test_a_fault_in_a_job_leaves_the_buttons_usable(window, tmp_path, monkeypatch):
    rigging = window.click("rig_face", landmarks=add_sample(tmp_path), **QUICK)
    monkeypatch.setattr(analysis, "Progress", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(window.ticks(rigging))
    assert not window.timers and ops.rig_face.poll()


def test_a_job_waits_while_the_artist_drags(window):
    key = linked_rig()[1].data.shape_keys.key_blocks["jawOpen"]
    key.value, resetting = 1, window.click("reset_expressions")
    window.modal_operators.append(SimpleNamespace(bl_idname="TRANSFORM_OT_translate"))
    assert [window.send(resetting, "TIMER") for _ in range(3)] == [WORKING] * 3 and key.value == 1
    window.modal_operators.clear()
    assert window.send(resetting, "TIMER") == FINISHED and key.value == 0


def test_a_redo_and_a_script_run_inline(window):
    key = linked_rig()[1].data.shape_keys.key_blocks["jawOpen"]
    clicked = window.click("reset_expressions")
    assert list(window.ticks(clicked)) == [FINISHED]
    for operator in (clicked, window.operator("reset_expressions")):
        key.value = 1
        assert operator.execute(window.context) == FINISHED and key.value == 0 and not window.timers


def test_a_file_browser_neither_joins_nor_stops_a_job_that_began_while_it_was_open(window, tmp_path, report):
    linked_rig()
    confirmed, dismissed = (window.operator("export_character", filepath=str(tmp_path / "a.glb")) for _ in range(2))
    for browsing in (confirmed, dismissed):
        browsing.invoke(window.context, event("LEFTMOUSE"))
    resetting = window.click("reset_expressions")
    assert confirmed.execute(window.context) == CANCELLED and "Wait for the running job" in report()["error"]
    dismissed.cancel(window.context)
    assert list(window.ticks(resetting)) == [FINISHED]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("draw_sheet", {"filepath": "sheet.png"}),
        ("export_character", {"filepath": "head.glb"}),
        ("export_masks", {"directory": "masks"}),
        ("add_reference", {"library": "library"}),
    ],
)
def test_after_a_prompt_the_job_runs_from_the_timer_and_esc_leaves_no_file(window, tmp_path, name, options):
    ops.rig_face(landmarks=add_sample(tmp_path), **QUICK)
    ops.make_masks()
    (folder := tmp_path / "out").mkdir()
    options, before = {key: str(folder / value) for key, value in options.items()}, scene_state()
    stopped = window.click(name, **options)
    assert window.prompts == [stopped]
    assert window.send(stopped, "TIMER") == WORKING and window.send(stopped, "ESC") == CANCELLED
    assert not list(folder.iterdir()) and scene_state() == before
    assert [*window.ticks(window.click(name, **options))][-1] == FINISHED
    assert any(path.is_file() for path in folder.rglob("*"))


def bake_to_new_bones(folder):
    linked_rig()
    return "bake_bones", {"bones": 3}


def bake_under_a_skeleton(folder):
    ops.rig_face(landmarks=add_sample(folder), **QUICK)
    ops.add_skeleton(reference="average", face_bones="EYES")
    return "bake_bones", {"bones": 2, "correctives": True}


def fit_with_preserved_volume(folder):
    mesh, armature = add_tube()
    mesh.modifiers[0].use_deform_preserve_volume = True
    select(add_posed_copy(mesh, armature, 1), mesh)
    bpy.context.view_layer.objects.active = mesh
    return "fit_bones", {}


def start_from_the_library(folder):
    return "fit_bones", {"landmarks": add_sample(folder), "reference": "average", "iterations": 3}


@pytest.mark.parametrize(
    "prepare", [bake_to_new_bones, bake_under_a_skeleton, fit_with_preserved_volume, start_from_the_library]
)
def test_poses_are_solved_in_the_job_and_the_scene_changes_only_at_its_end(window, tmp_path, monkeypatch, prepare):
    name, options = prepare(tmp_path)
    before, operator = scene_state(), window.click(name, **options)
    write = operator._workflow.write

    def write_without_a_solver(context):
        monkeypatch.setattr(Poser, "solve", lambda *_, **__: pytest.fail("solved while writing"))
        return write(context)

    operator._workflow.write = write_without_a_solver
    for status in window.ticks(operator):
        assert scene_state() == before if status == WORKING else status == FINISHED, operator.messages
    assert bpy.data.actions and scene_state() != before


def test_add_reference_analyses_in_its_job(window, tmp_path):
    open_shoot(tmp_path)
    adding, stages = window.click("add_reference", library=str(tmp_path)), set()
    for _ in range(3):
        window.send(adding, "TIMER")
        stages.add(bpy.context.window_manager.facewright.stage)
    assert "Finding the skin" in stages


def test_landmarks_are_clicked_one_by_one_and_taken_back(window, tmp_path, monkeypatch, report):
    add_sample(tmp_path)
    monkeypatch.setattr(picking, "view_under_mouse", lambda context, event: (None, event.point))
    monkeypatch.setattr(picking.Picker, "at", lambda self, region, point: point)
    preview = bpy.context.window_manager.facewright_preview
    for last, status in (("ESC", CANCELLED), ("LEFTMOUSE", FINISHED)):
        placing = window.click("place_landmarks")
        window.send(placing, "LEFTMOUSE", point=(9, 9, 9))
        window.send(placing, "BACK_SPACE")
        assert window.send(placing, "MIDDLEMOUSE") == {"PASS_THROUGH"}
        for point in SAMPLE.landmarks[:-1]:
            assert window.send(placing, "LEFTMOUSE", point=point) == {"RUNNING_MODAL"}
        assert window.send(placing, last, point=SAMPLE.landmarks[-1]) == status
        assert not preview.guiding and not preview.points
        assert len(bpy.context.object.facewright_markers.points) == 14 * (status == FINISHED)
    assert np.allclose(list(report()["landmarks"].values()), SAMPLE.landmarks, atol=1e-5)


def test_a_marker_is_dragged_and_esc_puts_it_back(window, tmp_path, monkeypatch):
    ops.import_landmarks(filepath=add_sample(tmp_path))
    monkeypatch.setattr(marker_tools, "pixel_of", lambda region, place: Vector((0, 0)))
    monkeypatch.setattr(picking.Picker, "at", lambda self, region, pixel: start + Vector((pixel.x / 1000, 0, 0)))
    start = marker_tools.marker_places(bpy.context.object)["chin"]
    for last, moved in ((("ESC", "PRESS"), 0), (("LEFTMOUSE", "RELEASE"), 0.005)):
        dragging, context = window.operator("move_landmark", landmark="chin"), Proxy(window.context, region_data=True)
        assert dragging.invoke(context, event("LEFTMOUSE", mouse_x=0, mouse_y=0)) == {"RUNNING_MODAL"}
        window.send(dragging, "MOUSEMOVE", mouse_x=5, mouse_y=0)
        assert window.send(dragging, *last) == (FINISHED if moved else CANCELLED)
        assert marker_tools.marker_places(bpy.context.object)["chin"].x - start.x == pytest.approx(moved, abs=1e-5)
