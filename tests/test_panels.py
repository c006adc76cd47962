"""Every panel, menu and list draws, and names only operators, properties and icons that exist."""

from types import SimpleNamespace

import bpy
import pytest
from support.clicks import Proxy
from support.heads import add_sample
from support.shoots import open_shoot

ops = bpy.ops.facewright
LAYOUT = bpy.types.UILayout.bl_rna
ICONS = LAYOUT.functions["label"].parameters["icon"].enum_items.keys()


def registered(*kinds):
    classes = [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("FACEWRIGHT_")]
    return [cls for cls in classes if issubclass(cls, kinds)]


class RecordingLayout:
    """Takes what a UILayout takes, opens every folded section, and notes what is drawn."""

    def __init__(self, drawn, context):
        vars(self).update(drawn=drawn, context=context)

    def __setattr__(self, name, value):
        assert not LAYOUT.properties[name].is_readonly

    def __getattr__(self, name):
        parameters = [parameter for parameter in LAYOUT.functions[name].parameters if not parameter.is_output]

        def call(*arguments, **named):
            names = [parameter.identifier for parameter in parameters]
            given = dict(zip(names[: len(arguments)], arguments, strict=True)) | named
            assert given.keys() <= set(names) and all(p.identifier in given for p in parameters if p.is_required), name
            assert given.get("icon", "NONE") in ICONS and isinstance(given.get("text", ""), str)
            self.drawn.add(given.get("text"))
            return self._draw(name, given)

        return call

    def _draw(self, name, given):
        for owner, prop in (
            ("data", "property"),
            ("search_data", "search_property"),
            ("dataptr", "propname"),
            ("active_dataptr", "active_propname"),
        ):
            assert owner not in given or given[prop] in given[owner].bl_rna.properties, given
        if "operator" in given:
            self.drawn.add(given["operator"])
            button = bpy.context.window_manager.operator_properties_last(given["operator"])
            assert button is not None and given.get("property", "rna_type") in button.bl_rna.properties, given
            return button
        if name in ("menu", "popover"):
            self.show(getattr(bpy.types, given.get("menu") or given["panel"]))
        if name == "template_list":
            self._draw_list(getattr(bpy.types, given["listtype_name"]), given)
        return (self, self) if name == "panel" else self

    def _draw_list(self, kind, given):
        data, name = given["dataptr"], given["propname"]
        self.drawn.add(kind)
        if "filter_items" in vars(kind):
            flags, _ = kind.filter_items(
                SimpleNamespace(filter_name="", bitflag_filter_item=1), self.context, data, name
            )
            assert len(flags) == len(getattr(data, name)) and any(flags)
        for item in getattr(data, name):
            kind.draw_item(None, self.context, self, data, item, 0, given["active_dataptr"], given["active_propname"])

    def show(self, kind):
        if not hasattr(kind, "poll") or kind.poll(self.context):
            self.drawn.add(kind)
            kind.draw(SimpleNamespace(layout=self), self.context)


def draw_sidebar():
    """The classes, operators and texts that it shows."""
    layout = RecordingLayout(set(), Proxy(bpy.context, region=SimpleNamespace(width=600)))
    for panel in registered(bpy.types.Panel):
        if panel.bl_region_type == "UI":
            layout.show(panel)
    return layout.drawn


def test_an_empty_scene_offers_the_sample(scene):
    drawn = draw_sidebar()
    assert {"facewright.add_sample_head", "Select a rigged head to see its sliders."} <= drawn
    assert bpy.types.FACEWRIGHT_PT_refine not in drawn


def test_a_bare_head_shows_its_markers_parts_and_errors(scene, tmp_path, report):
    ops.import_landmarks(filepath=add_sample(tmp_path))
    ops.find_parts()
    bpy.data.objects["Brows"].modifiers.new("Mirror", "MIRROR")
    with pytest.raises(RuntimeError):
        ops.import_recipe()
    expected = {"Markers on Head", "  Tongue", "facewright.make_mirror_real", "facewright.mirror_landmarks"}
    assert expected | {report()["error"]} <= draw_sidebar()


def test_a_list_of_parts_that_was_saved_without_the_kinds_of_follower_is_drawn(scene, tmp_path):
    ops.import_landmarks(filepath=add_sample(tmp_path))
    ops.find_parts()
    listed = scene.facewright.parts
    for name in ("LASHES", "BROWS", "FACIAL_HAIR"):
        listed.remove(listed.find(name))
    assert "  Tongue" in draw_sidebar()


def test_a_failed_check_has_its_buttons_after_other_operators_too(scene, tmp_path):
    marks = add_sample(tmp_path)
    bpy.context.view_layer.objects.active = bpy.data.objects["Teeth"]
    ops.assign_part(part="LOWER_TEETH")
    ops.rig_face(landmarks=marks, key_sets=set(), single_keys="jawOpen")
    ops.reset_expressions()
    assert {"facewright.select_finding", "facewright.assign_finding", "Assign Upper Teeth"} <= draw_sidebar()


def test_a_running_job_takes_the_place_of_rig_face(scene, request):
    job = bpy.context.window_manager.facewright
    request.addfinalizer(lambda: job.property_unset("stage"))
    job.stage = "Wrapping"
    drawn = draw_sidebar()
    assert "Wrapping" in drawn and "facewright.rig_face" not in drawn


def test_a_head_with_keys_scans_and_bones_shows_everything(tmp_path):
    shoot, settings = open_shoot(tmp_path), bpy.context.scene.facewright
    shoot.add_scans()
    ops.split_scans()
    drawn = draw_sidebar()
    ops.show_scan_error()
    ops.add_skeleton(face_bones="EYES")
    ops.add_reference(name="mine", library=str(tmp_path))
    drawn |= draw_sidebar()
    ops.match_references(library=str(tmp_path))
    ops.paint_mask(key="jawOpen")
    settings.selected_bones_only, settings.rig.single_keys, settings.expressions.search = True, "tongueOut", "jaw"
    drawn |= draw_sidebar()
    assert set(registered(bpy.types.Panel, bpy.types.Menu, bpy.types.UIList)) <= drawn
    # These need markers, a Mirror modifier or unlinked meshes, or have a handle or a slider in place of a button.
    elsewhere = "clear_landmarks mirror_landmarks make_mirror_real link_sliders move_landmark set_strength"
    drawn |= {"facewright.select_finding", "facewright.assign_finding"}  # they have a test of their own
    assert {name for name in dir(ops) if f"facewright.{name}" not in drawn} == set(elsewhere.split())
