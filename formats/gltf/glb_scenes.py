"""Finish a .glb that Blender has written at rest: its clips, its default weights and its morph targets' normals."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import numpy as np

from ...solver.animation.clips import PROPERTIES, STILL_WEIGHT, Clip, Node, Stage
from ...solver.arrays import Bools, Floats
from ...solver.geometry.normals import ShadingNormals
from .glb import Glb, Json
from .pointers import add_pointers

Y_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)
_TRIANGLES = 4
# The rates that a clip is taken to have been sampled at, in frames a second.
_RATES = range(24, 241)


def sample_rate(gltf: Json) -> int | None:
    """The frame rate of the file's most finely sampled curve, if it is a whole number."""
    inputs = {sampler["input"] for clip in gltf.get("animations", ()) for sampler in clip["samplers"]}
    accessors = [gltf["accessors"][index] for index in inputs]
    spans = [(times["count"] - 1, times["max"][0] - times["min"][0]) for times in accessors if "max" in times]
    rates = [steps / seconds for steps, seconds in spans if steps > 1 and seconds > 0]
    return max(
        (round(rate) for rate in rates if abs(rate - round(rate)) < 0.01 and round(rate) in _RATES), default=None
    )


def remarks(gltf: Json) -> Json:
    """What Blender's importer drops, and an export puts back: licences, extras, tangents, the order of the clips."""
    return {
        "asset": {name: gltf["asset"][name] for name in ("copyright", "extras") if name in gltf.get("asset", ())},
        "extras": gltf.get("extras"),
        "tangents": any(
            "TANGENT" in part["attributes"] for mesh in gltf.get("meshes", ()) for part in mesh.get("primitives", ())
        ),
        "clips": {clip.get("name", ""): clip.get("extras") for clip in gltf.get("animations", ())},
    }


def finish_glb(glb: Glb, stage: Stage, clips: Iterable[Clip], kept: Json, is_private: Callable[[str], bool]) -> None:
    """`kept` holds the `remarks` of the file that the scene came from. Extras that are private are taken out."""
    nodes = _nodes(glb, stage)
    for mesh in glb.json.get("meshes", ()):
        _add_morph_normals(glb, mesh)
    for index, node in nodes.items():
        if names := _target_names(glb, index):
            weights = stage.rest.weights.get(node.joint.obj, {})
            mesh = glb.json["meshes"][glb.json["nodes"][index]["mesh"]]
            mesh["weights"] = [float(weights[name][0]) if name in weights else 0 for name in names]
    animations = [made for clip in clips if (made := _animation(glb, nodes, clip))["channels"]]
    for owner in (each for kind in ("scenes", "nodes", "meshes", "materials") for each in glb.json.get(kind, ())):
        _set(owner, "extras", {name: value for name, value in owner.get("extras", {}).items() if not is_private(name)})
    add_pointers(glb, animations, kept.get("pointers", []))
    order = list(kept.get("clips", ()))
    animations[1:] = sorted(animations[1:], key=lambda made: [*order, made["name"]].index(made["name"]))
    for made in animations:
        _set(made, "extras", kept.get("clips", {}).get(made["name"]))
    _set(glb.json, "animations", animations)
    _set(glb.json, "extras", kept.get("extras"))
    glb.json["asset"] |= kept.get("asset", {})


def _set(owner: Json, name: str, value: Any) -> None:
    """glTF allows no empty lists."""
    if value:
        owner[name] = value
    else:
        owner.pop(name, None)


def _nodes(glb: Glb, stage: Stage) -> dict[int, Node]:
    """The nodes by index. In the file, a bone that follows another by a constraint becomes its child."""
    listed = glb.json.get("nodes", [])
    parent_of = {child: index for index, node in enumerate(listed) for child in node.get("children", ())}
    bones = {joint for skin in glb.json.get("skins", ()) for joint in skin["joints"]}
    parents = [parent_of.get(index, -1) for index in range(len(listed))]
    joints = stage.joints([node.get("name", "") for node in listed], [i in bones for i in range(len(listed))], parents)
    moved = stage.new_parents(joints)
    for index, leader in moved.items():
        old = listed[parents[index]]
        _set(old, "children", [child for child in old["children"] if child != index])
        listed[leader].setdefault("children", []).append(index)
        parents[index] = leader

    @cache
    def node(index: int) -> Node | None:
        joint, above = joints[index], parents[index]
        # A skinned mesh's node has no transform, so its children are in its parent's space.
        while above >= 0 and "skin" in listed[above]:
            above = parents[above]
        parent = node(above) if above >= 0 else None
        if joint is None or (above >= 0 and parent is None):
            return None
        placed = stage.objects[joint.obj]
        if parent and parent.joint.obj not in (joint.obj, *placed.ancestors):
            parent = None  # the top of a collection that the node above is an instance of
        axes = np.eye(4) if joint.bone or placed.kind in ("CAMERA", "LIGHT") else placed.instance_offset @ Y_UP.T
        return Node(joint, axes, parent, Y_UP, stage.rest.world(joint) if "skin" in listed[index] else None)

    found = {index: made for index in range(len(listed)) if (made := node(index))}
    for index, made in found.items():
        if made.fixed is None and (index in moved or (parents[index] >= 0 and "skin" in listed[parents[index]])):
            pose = made.poses(stage.rest)
            listed[index] |= {
                name: _in_file_order(name, pose[:, part])[0].tolist() for name, part in PROPERTIES.items()
            }
    return found


def _in_file_order(name: str, values: Floats) -> Floats:
    return np.roll(values, -1, axis=1) if name == "rotation" else values


def _target_names(glb: Glb, node: int) -> list[str]:
    mesh = glb.json["nodes"][node].get("mesh")
    return [] if mesh is None else glb.json["meshes"][mesh].get("extras", {}).get("targetNames", [])


def _animation(glb: Glb, nodes: dict[int, Node], clip: Clip) -> Json:
    channels, inputs = [], {}
    samplers: list[Json] = []
    for index, node in nodes.items():
        for path, values, kept in _curves(node, _target_names(glb, index), clip):
            times = clip.times[kept].astype(np.float32)
            if times.tobytes() not in inputs:
                inputs[times.tobytes()] = glb.add(times[:, None], min=times[:1].tolist(), max=times[-1:].tolist())
            output = glb.add(values[kept].reshape(-1, 1) if path == "weights" else _in_file_order(path, values[kept]))
            channels.append({"sampler": len(samplers), "target": {"node": index, "path": path}})
            samplers.append({"input": inputs[times.tobytes()], "output": output, "interpolation": "LINEAR"})
    return {"name": clip.name, "channels": channels, "samplers": samplers}


def _curves(node: Node, targets: list[str], clip: Clip) -> Iterator[tuple[str, Floats, Bools]]:
    yield from node.curves(clip)
    if dict(clip.weights(node.joint.obj)).keys() & set(targets):
        weights = np.array([clip.samples.weights[node.joint.obj][name] for name in targets]).T
        yield "weights", weights, clip.thinned(weights, STILL_WEIGHT)


def _add_morph_normals(glb: Glb, mesh: Json) -> None:
    """Write sparse normal offsets. Rounding makes Blender's own dense, which takes gigabytes on a large head."""
    parts = [
        part
        for part in mesh["primitives"]
        if part.get("targets") and part.get("mode", _TRIANGLES) == _TRIANGLES and "NORMAL" in part["attributes"]
    ]
    if not parts:
        return
    vertices, normals = ([glb.array(part["attributes"][name]) for part in parts] for name in ("POSITION", "NORMAL"))
    starts = np.cumsum([0, *map(len, vertices)])
    triangles = [glb.array(part["indices"]).astype(int) + start for part, start in zip(parts, starts, strict=False)]
    shading = ShadingNormals(
        np.concatenate(vertices), np.concatenate(normals), np.concatenate(triangles).reshape(-1, 3)
    )
    for targets in zip(*(part["targets"] for part in parts), strict=True):
        changes = shading.changes(np.concatenate([glb.array(target["POSITION"]) for target in targets]))
        for target, own in zip(targets, np.split(changes, starts[1:-1]), strict=True):
            target["NORMAL"] = glb.add_sparse(own)
