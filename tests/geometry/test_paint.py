"""Base colour and alpha, as materials give them."""

import bpy
import numpy as np
import pytest

from facewright.bridge.mesh.paint import read_paint

RED, CLEAR_BLUE = (1, 0, 0, 1), (0, 0, 1, 0)


@pytest.fixture
def card(scene):
    """A square with UVs and no material."""
    bpy.ops.mesh.primitive_plane_add()
    return bpy.context.active_object


def add_material(obj):
    material = bpy.data.materials.new("Paint")
    material.use_nodes = True
    obj.data.materials.append(material)
    return material.node_tree, next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def add_texture(tree, size=8):
    """Red on the left, and clear on the right."""
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.new("Halves", size, size, alpha=True)
    node.image.pixels.foreach_set(np.tile(np.repeat(np.float32([RED, CLEAR_BLUE]), size // 2, 0), (size, 1)).ravel())
    return node


def sides(obj):
    """The paint near the left and the right edge."""
    paint = read_paint([obj])
    x = np.array([obj.data.vertices[index].co.x for index in obj.data.loop_triangles[0].vertices])
    return paint.at(np.zeros(2, int), 0.05 + 0.85 * np.eye(3)[[x.argmin(), x.argmax()]])


def test_no_material_and_a_missing_image_are_opaque_and_have_no_colour(card):
    assert not read_paint([card]).coloured.any()
    tree, shader = add_material(card)
    texture = add_texture(tree)
    texture.image.source, texture.image.filepath = "FILE", "//gone.png"
    tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])
    tree.links.new(texture.outputs["Alpha"], shader.inputs["Alpha"])
    paint = read_paint([card])
    assert not paint.coloured.any() and (paint.of_triangles()[:, 3] > 0.99).all()


def test_a_constant_colour_is_srgb_and_culling_is_read(card):
    _, shader = add_material(card)
    shader.inputs["Base Color"].default_value, shader.inputs["Alpha"].default_value = (0.214, 0, 1, 1), 0.25
    card.active_material.use_backface_culling = True
    paint = read_paint([card])
    assert np.allclose(paint.of_triangles(), (0.5, 0, 1, 0.25), atol=0.01) and paint.culled.all()


def test_alpha_counts_only_where_it_is_linked_and_a_large_image_is_reduced_in_a_copy(card):
    tree, shader = add_material(card)
    texture = add_texture(tree, 2048)
    tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])
    assert np.allclose(sides(card), [RED, (0, 0, 1, 1)])
    tree.links.new(texture.outputs["Alpha"], shader.inputs["Alpha"])
    paint = read_paint([card])
    assert np.allclose(paint.of_triangles()[:, :3], RED[:3])
    assert paint.of_triangles()[:, 3].mean() == pytest.approx(0.5)
    assert paint.textures[0].shape == (1024, 1024, 4) and tuple(texture.image.size) == (2048, 2048)


def test_a_texture_is_followed_through_a_group_a_mapping_and_a_colour_attribute(card):
    tree, shader = add_material(card)
    group = bpy.data.node_groups.new("Tint", "ShaderNodeTree")
    for way in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Colour", in_out=way, socket_type="NodeSocketColor")
    kinds = ("NodeGroupInput", "ShaderNodeVertexColor", "ShaderNodeMixRGB", "NodeGroupOutput")
    inlet, attribute, mix, outlet = map(group.nodes.new, kinds)
    mix.blend_type, mix.inputs[0].default_value = "MULTIPLY", 1
    for source, target in ((inlet, mix.inputs[1]), (attribute, mix.inputs[2]), (mix, outlet.inputs[0])):
        group.links.new(source.outputs[0], target)
    texture, tint, mapping = add_texture(tree), tree.nodes.new("ShaderNodeGroup"), tree.nodes.new("ShaderNodeMapping")
    tint.node_tree, mapping.inputs["Location"].default_value = group, (0.5, 0, 0)
    for source, target in ((mapping, texture), (texture, tint), (tint, shader)):
        tree.links.new(source.outputs[0], target.inputs[0])
    colours = card.data.color_attributes.new("Shade", "FLOAT_COLOR", "POINT")
    colours.data.foreach_set("color_srgb", [0.5] * 16)
    attribute.layer_name = colours.name
    assert np.allclose(sides(card), [(0, 0, 0.5, 1), (0.5, 0, 0, 1)], atol=0.01)


def test_an_unlit_material_mixes_its_emission_with_transparency(card):
    tree, _ = add_material(card)
    texture = add_texture(tree)
    clear, glow, mix = (tree.nodes.new(f"ShaderNode{kind}") for kind in ("BsdfTransparent", "Emission", "MixShader"))
    tree.links.new(texture.outputs["Color"], glow.inputs[0])
    for source, target in zip((texture.outputs["Alpha"], clear.outputs[0], glow.outputs[0]), mix.inputs, strict=True):
        tree.links.new(source, target)
    tree.links.new(mix.outputs[0], tree.get_output_node("ALL").inputs[0])
    assert np.allclose(sides(card), [RED, CLEAR_BLUE])
