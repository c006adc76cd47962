"""`scene.facewright`: the last report, the running job, and a home for each subject's settings."""

from typing import Any

import bpy
from bpy.props import FloatProperty, PointerProperty, StringProperty

# What an operator did: a `summary` line, `warnings`, and fields of its own.
Report = dict[str, Any]


class FacewrightScene(bpy.types.PropertyGroup):
    report: StringProperty(name="Report", description="Read what the last Facewright operator did, as JSON")


class FacewrightJob(bpy.types.PropertyGroup):
    """Kept on the window manager, so it is neither saved nor undone."""

    stage: StringProperty(name="Stage", description="See what the running job is doing; empty when idle")
    fraction: FloatProperty(name="Progress", description="See how much of the job is done", min=0, max=1)


def register() -> None:
    bpy.types.Scene.facewright = PointerProperty(type=FacewrightScene)
    bpy.types.WindowManager.facewright = PointerProperty(type=FacewrightJob)


def unregister() -> None:
    del bpy.types.WindowManager.facewright
    del bpy.types.Scene.facewright
