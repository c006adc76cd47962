"""Reading a mesh file leaves the scene as it was."""

import bpy
import numpy as np
import pytest

from facewright.bridge.files.mesh_files import read_mesh_file
from facewright.bridge.selection import acting_on
from facewright.solver.errors import FacewrightError

EXPORTERS = {
    ".obj": lambda path: bpy.ops.wm.obj_export(filepath=path),
    ".ply": lambda path: bpy.ops.wm.ply_export(filepath=path),
    ".stl": lambda path: bpy.ops.wm.stl_export(filepath=path),
    ".glb": lambda path: bpy.ops.export_scene.gltf(filepath=path),
    ".fbx": lambda path: bpy.ops.export_scene.fbx(filepath=path),
}


def state():
    layer, data = bpy.context.view_layer, bpy.data
    blocks = [block.name for kind in (data.objects, data.meshes, data.materials, data.collections) for block in kind]
    return blocks, list(layer.objects.selected), layer.objects.active, bpy.context.scene.render.fps


@pytest.mark.parametrize("suffix", EXPORTERS)
def test_a_file_is_read_in_world_space_without_a_trace(scene, tmp_path, suffix):
    bpy.ops.mesh.primitive_cube_add(location=(1, 2, 3))
    cube, path = bpy.context.object, tmp_path / f"cube{suffix}"
    cube.data.materials.append(bpy.data.materials.new("paint"))
    EXPORTERS[suffix](str(path))
    scene.render.fps = 50
    before = state()
    with acting_on([cube]):
        head = read_mesh_file(path)
    assert np.r_[head.vertices.min(0), head.vertices.max(0)] == pytest.approx([0, 1, 2, 2, 3, 4], abs=1e-5)
    assert state() == before


@pytest.mark.parametrize("suffix", EXPORTERS)
def test_a_broken_file_is_named(scene, tmp_path, suffix):
    (tmp_path / f"broken{suffix}").write_bytes(b"v 1 2")
    before = state()
    with pytest.raises(FacewrightError, match="broken"):
        read_mesh_file(tmp_path / f"broken{suffix}")
    assert state() == before
