"""An armature's action as a video or as frames, rendered from a copy of the scene so that its settings stay."""

import math
from contextlib import ExitStack
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...formats.files import all_or_nothing, replacing
from ...formats.media import require_whole
from ...solver.arrays import norm
from ...solver.errors import FacewrightError
from ...solver.frame import face_frame
from ..animation.playing import action_of
from ..armature.armatures import meshes_of
from ..armature.puppet import evaluated_vertices, show_own_vertices
from ..records.rig_record import read_rig_record
from .used_files import require_unused

_PREVIEW_PIXELS, _PREVIEW_SAMPLES = 512, 8


def render_action(armature: Object, path: Path) -> list[Path]:
    action, video = action_of(armature), path.suffix.lower() == ".mp4"
    if not video and path.suffix.lower() != ".png":
        raise FacewrightError(f"Cannot write {path}: the name must end in .mp4 or .png")
    if action is None:
        raise FacewrightError(f'"{armature.name}" has no action to render: use Make Transition first')
    shown = bpy.context.scene
    with ExitStack() as undo:
        undo.callback(shown.frame_set, shown.frame_current)
        scene = shown.copy()
        undo.callback(bpy.data.scenes.remove, scene)
        scene.frame_start, scene.frame_end = math.floor(action.frame_range[0]), math.ceil(action.frame_range[1])
        if not scene.camera:
            _add_preview_setup(undo, scene, armature)
        settings = scene.render.image_settings
        if hasattr(settings, "media_type"):
            settings.media_type = "VIDEO" if video else "IMAGE"
        settings.file_format, scene.frame_step = "FFMPEG" if video else "PNG", 1
        scene.render.ffmpeg.format, scene.render.ffmpeg.codec = "MPEG4", "H264"
        files = (
            [path]
            if video
            else [path.with_stem(f"{path.stem}{f:04}") for f in range(scene.frame_start, scene.frame_end + 1)]
        )
        undo.enter_context(all_or_nothing())
        scratches = [undo.enter_context(replacing(file)) for file in files]
        for file in files:
            require_unused(file)
        # Blender would read a # in the artist's name as a placeholder for the frame number.
        scene.render.filepath, scene.render.use_file_extension = str(scratches[0].with_name("frame")), True
        try:
            bpy.ops.render.render(animation=True, scene=scene.name)
        except RuntimeError as error:
            raise FacewrightError(f"Cannot render {path}: {str(error).strip().removeprefix('Error: ')}") from error
        for made, scratch in zip(sorted(scratches[0].parent.iterdir()), scratches, strict=False):
            made.replace(scratch)
        for scratch, file in zip(scratches, files, strict=True):
            require_whole(scratch, file)
    return files


def _add_preview_setup(undo: ExitStack, scene: Scene, armature: Object) -> None:
    """A camera and a light on what the action moves, with Cycles, which needs no graphics card."""
    meshes = [obj for obj in meshes_of(armature) if not obj.hide_render]
    if not meshes:
        raise FacewrightError(f'"{armature.name}" moves no mesh that can be rendered')
    with ExitStack() as restore:
        show_own_vertices(restore, meshes)
        seen = []
        for frame in np.linspace(scene.frame_start, scene.frame_end, 6):
            bpy.context.scene.frame_set(round(frame))
            seen.append(evaluated_vertices(meshes))
    record, travel = read_rig_record(meshes), norm(np.array(seen) - seen[0]).max(0)
    points, turn = np.array(seen)[:, travel >= 0.02 * travel.max()].reshape(-1, 3), np.eye(3)
    if record and record.landmarks is not None:
        points, turn = np.r_[points, record.landmarks], face_frame(record.landmarks)[:3, :3]
    turn = turn / norm(turn[0])
    low, high = (points @ turn.T).min(0), (points @ turn.T).max(0)
    size, place = 1.5 * (high - low).max(), np.eye(4)
    place[:3] = turn.T @ np.c_[[1, 0, 0], [0, 0, 1], [0, -1, 0], (low + high) / 2 - [0, 2 * size, 0]]

    camera, light = bpy.data.cameras.new("Facewright"), bpy.data.lights.new("Facewright", "SUN")
    camera.type, camera.ortho_scale, camera.clip_start, camera.clip_end = "ORTHO", size, size / 10, 10 * size
    light.energy, light.angle = 3, 0.5
    scene.camera, sun = bpy.data.objects.new("Facewright", camera), bpy.data.objects.new("Facewright", light)
    undo.callback(bpy.data.batch_remove, [scene.camera, sun, camera, light])
    scene.camera.matrix_world, sun.parent, sun.rotation_euler = place.T.tolist(), scene.camera, (-0.4, 0.35, 0)
    for obj in (scene.camera, sun):
        scene.collection.objects.link(obj)
    scene.render.engine = "CYCLES"  # type: ignore[assignment]
    scene.render.use_persistent_data = True
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.max_bounces = _PREVIEW_SAMPLES, False, 0
    scene.render.resolution_x = scene.render.resolution_y = _PREVIEW_PIXELS
    scene.render.resolution_percentage = 100
