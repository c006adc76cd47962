"""Try the installed extension in a real window, by simulated clicks, with undo, redo and Esc.

blender --enable-event-simulate --python tools/try_window.py

It prints a line for each trial, and exits with status 1 at the first that fails.
"""

import json
import runpy
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import addon_utils
import bpy

# Blender runs this file as a script, outside any package.
ui = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("window.py"))))
EXTENSION = "bl_ext.user_default.facewright"
context: Any = bpy.context
ops: Any = getattr(bpy.ops, "facewright")  # noqa: B009 (the stubs do not know it)


def is_busy() -> bool:
    return bool(context.window_manager.facewright.stage)


def is_rigged() -> bool:
    return any(mesh.shape_keys and "jawOpen" in mesh.shape_keys.key_blocks for mesh in bpy.data.meshes if mesh.users)


def expect(truth: object, trial: str) -> None:
    if not truth:
        raise AssertionError(f"{trial}; last report: {context.scene.facewright.report}")
    print(f"ok: {trial}")


def start_rigging() -> Iterator[None]:
    yield from ui.click_button("rig_face")
    yield from ui.until(is_busy)


def finish_job() -> Iterator[None]:
    yield from ui.until(lambda: not is_busy())
    yield from ui.pause()
    yield from ui.press("ESC")  # closes an error's popup


def add_sample() -> Iterator[None]:
    yield from ui.click_button("add_sample_head")
    yield from ui.until(lambda: "Head" in bpy.data.objects)
    yield from finish_job()


def undo(redo: bool = False) -> Iterator[None]:
    yield from ui.hover(ui.viewport().x + 150, ui.viewport().y + 150)
    yield from ui.press("Z", ctrl=True, shift=redo)
    yield from ui.pause(5)


def confirm_in_browser(operator: str, path: Path) -> Iterator[None]:
    def browser() -> Any:
        areas = ((window, area) for window in context.window_manager.windows for area in window.screen.areas)
        return next(({"window": window, "area": area} for window, area in areas if area.type == "FILE_BROWSER"), None)

    with ui.inside():
        getattr(ops, operator)("INVOKE_DEFAULT", filepath=str(path))
    yield from ui.until(browser)
    yield from ui.pause(10)
    with context.temp_override(**browser()):
        bpy.ops.file.execute()
    yield from ui.until(is_busy)


def prompt_trials(folder: Path) -> Iterator[None]:
    """On a rigged head."""
    yield from confirm_in_browser("draw_sheet", folder / "sheet.png")
    yield from ui.press("ESC")
    yield from finish_job()
    expect(not list(folder.iterdir()), "Esc stops a job that the file browser started, and leaves no file")
    yield from confirm_in_browser("draw_sheet", folder / "sheet.png")
    yield from finish_job()
    expect((folder / "sheet.png").is_file(), "left alone, that job writes its file")
    yield from confirm_in_browser("export_character", folder / "head.glb")
    yield from ui.press("ESC")
    yield from finish_job()
    expect([path.name for path in folder.iterdir()] == ["sheet.png"], "Esc discards an export")

    before = set(bpy.data.objects.keys())
    with ui.inside():
        ops.bake_bones("INVOKE_DEFAULT", True, bones=4)
    yield from finish_job()
    expect(set(bpy.data.objects.keys()) - before == {"Head Bones"}, "a bake to new bones leaves none of its copies")
    yield from undo()
    expect(set(bpy.data.objects.keys()) == before and is_rigged(), "and one undo takes the bones away")

    with ui.inside():
        ops.set_gaze_range("INVOKE_DEFAULT", True, up=0.2)
    yield from ui.pause(10)
    yield from ui.press("RET")
    yield from ui.until(is_busy)
    yield from finish_job()
    expect("11° up" in context.scene.facewright.report, "a dialog's job runs from the timer too")
    yield from undo()
    expect("eyes turn" not in context.scene.facewright.report and is_rigged(), "and is one undo step")


def trials() -> Iterator[None]:
    yield from ui.open_tab()
    yield from add_sample()
    yield from start_rigging()
    yield from ui.press("ESC")
    yield from finish_job()
    expect(not bpy.data.shape_keys, "Esc stops Rig Face and changes nothing")

    yield from start_rigging()
    yield from finish_job()
    expect(is_rigged(), "a click on Rig Face rigs the sample head")
    yield from undo()
    expect(not is_rigged() and "Head" in bpy.data.objects, "one undo takes the keys away and leaves the head")
    yield from undo(redo=True)
    expect(is_rigged(), "redo brings them back")
    with tempfile.TemporaryDirectory() as folder:
        yield from prompt_trials(Path(folder))
    yield from undo()

    yield from start_rigging()
    yield from ui.hover(ui.viewport().x + 150, ui.viewport().y + 150)
    yield from ui.press("G")
    yield from ui.pause(300)
    expect(is_busy() and not is_rigged(), "a job waits while the artist drags")
    yield from ui.press("ESC")
    yield from finish_job()
    expect(is_rigged(), "and goes on when the drag is cancelled")
    yield from undo()

    yield from start_rigging()
    yield from undo()
    yield from finish_job()
    expect(not is_rigged() and "deleted" in context.scene.facewright.report, "undoing the head mid-job is reported")

    yield from add_sample()
    yield from start_rigging()
    bpy.data.objects.remove(bpy.data.objects["Eyes"])
    yield from finish_job()
    error = json.loads(context.scene.facewright.report).get("error", "")
    expect(not is_rigged() and '"Eyes" was deleted' in error, "deleting an object mid-job is reported")

    yield from start_rigging()
    bpy.ops.wm.read_homefile()
    yield from ui.pause(10)
    expect(not is_busy() and not is_rigged(), "loading another file ends the job")

    yield from ui.open_tab()
    yield from add_sample()
    yield from start_rigging()
    addon_utils.disable(EXTENSION)
    yield from ui.pause(10)
    addon_utils.enable(EXTENSION)
    yield from ui.open_tab()
    expect(not is_busy() and not is_rigged(), "disabling the extension ends the job")

    yield from add_sample()
    yield from ui.hover(ui.viewport().x + 150, ui.viewport().y + 150)
    yield from ui.press("TAB")
    yield from start_rigging()
    yield from finish_job()
    expect(is_rigged() and context.mode == "EDIT_MESH", "it rigs from Edit Mode, and goes back there")
    yield from undo()
    expect(not is_rigged(), "one undo takes those keys away too")
    yield from undo(redo=True)
    expect(is_rigged(), "and redo brings them back")

    yield from undo()
    with ui.inside():
        bpy.ops.object.mode_set("EXEC_DEFAULT", True, mode="SCULPT")
    yield from start_rigging()
    yield from finish_job()
    expect(is_rigged() and context.mode == "SCULPT", "it rigs from Sculpt Mode too")
    yield from undo()
    expect(not is_rigged() and context.mode == "SCULPT", "where one undo takes the keys away as well")


ui.run(trials())
