"""The sample head for tests, as arrays and in the scene."""

import json
from functools import cache

import bmesh
import bpy
import numpy as np

from facewright.bridge.keys.shape_keys import read_shapes
from facewright.bridge.mesh.meshes import read_head
from facewright.formats.library.folders import average_reference  # noqa: F401
from facewright.formats.models import part_model
from facewright.formats.sample_head import read_sample_head
from facewright.solver.anatomy.analysis import analyse
from facewright.solver.head import Head
from facewright.solver.steps import finish

SAMPLE = read_sample_head()


def head_from(meshes):
    """A Head from {name: (vertices, triangles or quads)}."""
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in meshes.values())])
    cut = [
        faces if faces.shape[1] == 3 else faces[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3) for _, faces in meshes.values()
    ]
    triangles = np.concatenate([faces + start for faces, start in zip(cut, starts, strict=False)])
    return Head(np.concatenate([vertices for vertices, _ in meshes.values()]), triangles, tuple(meshes), starts)


def sample_meshes():
    """Head, Eyes, Teeth, Tongue, Lashes and Brows, in metres."""
    return {mesh.name: (mesh.vertices.copy(), mesh.faces.copy()) for mesh in SAMPLE.meshes}


def anatomy_of(head, landmarks, *more, **options):
    return finish(analyse(head, landmarks, part_model(), *more, **options))


@cache
def sample_anatomy():
    return anatomy_of(head_from(sample_meshes()), SAMPLE.landmarks)


def add_sample(folder):
    """Add and select the sample head; returns the path of its landmarks file, as text."""
    bpy.ops.facewright.add_sample_head()
    path = folder / "landmarks.json"
    path.write_text(json.dumps(json.loads(bpy.context.scene.facewright.report)["landmarks"]))
    return str(path)


def add_rigged_sample(folder, **options):
    """The skin object of a freshly rigged sample head, which is left selected."""
    bpy.ops.facewright.rig_face(landmarks=add_sample(folder), **options)
    return bpy.context.active_object


def world_keys(objects):
    """{key: world-space offsets (n, 3)} over the objects' vertices in turn."""
    head = read_head(objects)
    shapes = read_shapes(head)
    return {name: shapes.dense(name, len(head.vertices)) for name in shapes.names}


def halve(obj):
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    geometry = [*mesh.verts, *mesh.edges, *mesh.faces]
    bmesh.ops.bisect_plane(mesh, geom=geometry, plane_no=(1, 0, 0), clear_inner=True, dist=1e-5)
    mesh.to_mesh(obj.data)
    obj.modifiers.new("Mirror", "MIRROR").merge_threshold = 1e-4
