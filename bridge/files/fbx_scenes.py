"""Finish an FBX file that Blender has written at rest: its takes and its default weights.

Blender's exporter writes either the scene's range as one take or each object's actions alone, and only on whole steps.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import count

import numpy as np

from ...formats.gltf.glb_scenes import Y_UP
from ...solver.animation.clips import PROPERTIES, Clip, Joint, Node, Stage
from ...solver.arrays import Floats, Ints
from ...solver.skinning.channels import continuous_eulers
from .fbx_files import Element, child_named, children_named, classed, element, name_of

_TICKS = 46_186_158_000  # in a second
_TRANSFORMS = {
    "translation": (b"Lcl Translation", "T"),
    "rotation": (b"Lcl Rotation", "R"),
    "scale": (b"Lcl Scaling", "S"),
}
# FBX's lights shine along -Y, and its cameras look along +X.
_AXES = {"LIGHT": Y_UP.T, "CAMERA": np.array([[0, 0, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 0, 1]], float)}
_KEY_VERSION = 4008
# Straight lines between keys, with the tangent settings that Blender and Autodesk's SDK write beside them.
_LINEAR, _TANGENTS = 1 << 2 | 1 << 8 | 1 << 13 | 1 << 14, (0, 0, 9.419963346924634e-30, 0)


def finish_fbx(
    root: Element, stage: Stage, clips: Iterable[Clip], scale: float, is_private: Callable[[str], bool]
) -> None:
    """`scale` is file units per scene unit. Private custom properties are removed."""
    scene = _Scene(root, stage, scale)
    for obj in scene.objects.elems:
        for properties in children_named(obj, b"Properties70"):
            properties.elems[:] = [
                each for each in properties.elems if not (b"U" in each.props[3] and is_private(each.props[0].decode()))
            ]
    for node, geometry, channels in scene.shapes:
        for name, channel in channels.items():
            percent = 100 * float(stage.rest.weights.get(node.joint.obj, {}).get(name, [0])[0])
            child_named(channel, b"DeformPercent").props[0] = percent
            _set_property(geometry, name.encode(), b"Number", [percent], b"A")
    takes = list(clips)
    for clip in [_with_all_channels(take, takes[1:]) for take in takes[:1]] + takes[1:]:
        scene.add_take(clip)
    scene.count_definitions()


def _with_all_channels(first: Clip, others: list[Clip]) -> Clip:
    """Key every animated channel in the first take: Blender's importer plays each object's first take."""
    weights = {(Joint(obj), name) for clip in others for obj in clip.samples.weights for name, _ in clip.weights(obj)}
    return replace(first, keyed=first.keyed.union(weights, *(clip.keyed for clip in others)))


class _Scene:
    def __init__(self, root: Element, stage: Stage, scale: float) -> None:
        self._root, self._stage = root, stage
        self.objects, self._links = child_named(root, b"Objects"), child_named(root, b"Connections")
        self._by_id = {obj.props[0]: obj for obj in self.objects.elems}
        self._ids = (number for number in count(1) if number not in self._by_id)
        self._first_new = len(self.objects.elems)
        self._rests: dict[tuple[Joint, str], Floats] = {}
        self._attached: dict[int, list[Element]] = {}
        for link in self._links.elems:
            self._attached.setdefault(link.props[2], []).append(self._by_id.get(link.props[1]) or element(b""))
        self._nodes = self._read_nodes(np.diag([scale, scale, scale, 1]) @ Y_UP)
        self.shapes = [
            (node, geometry, {name_of(channel): channel for channel in self._parts(deformer, b"BlendShapeChannel")})
            for model, node in self._nodes
            for geometry in self._parts(model, b"Mesh", b"Geometry")
            for deformer in self._parts(geometry, b"BlendShape")
        ]

    def add_take(self, clip: Clip) -> None:
        if not (curves := list(self._curves(clip))):
            return
        ticks = np.rint(clip.times * _TICKS).astype(np.int64)
        span = {b"LocalStart": 0, b"LocalStop": int(ticks[-1]), b"ReferenceStart": 0, b"ReferenceStop": int(ticks[-1])}
        times = [element(b"P", "SSSSL", name, b"KTime", b"Time", b"", value) for name, value in span.items()]
        stack = self._add(b"AnimationStack", clip.name, b"AnimStack", [element(b"Properties70", children=times)])
        layer = self._add(b"AnimationLayer", clip.name, b"AnimLayer")
        self._link(layer, stack)
        for owner, path, label, columns in curves:
            holder = self._add(b"AnimationCurveNode", label, b"AnimCurveNode")
            self._link(holder, layer)
            self._link(holder, owner, path)
            for component, values in columns.items():
                _set_property(holder, component, b"Number", values[:1], b"A")
                self._link(self._add(b"AnimationCurve", "", b"AnimCurve", _keys(ticks, values)), holder, component)
        ends = [element(name, "LL", 0, int(ticks[-1])) for name in (b"LocalTime", b"ReferenceTime")]
        details = [element(b"FileName", "S", f"{clip.name}.tak".encode()), *ends]
        child_named(self._root, b"Takes").elems.append(element(b"Take", "S", clip.name.encode(), children=details))

    def count_definitions(self) -> None:
        definitions = child_named(self._root, b"Definitions")
        for kind, number in Counter(obj.id for obj in self.objects.elems[self._first_new :]).items():
            definitions.elems.append(element(b"ObjectType", "S", kind, children=[element(b"Count", "I", number)]))
            child_named(definitions, b"Count").props[0] += number

    def _read_nodes(self, outer: Floats) -> list[tuple[Element, Node]]:
        """A bone that follows another by a constraint becomes its child."""
        stage, models = self._stage, children_named(self.objects, b"Model")
        places = {model.props[0]: index for index, model in enumerate(models)} | {0: -1}
        links = {places[link.props[1]]: link for link in self._links.elems if {*link.props[1:3]} <= places.keys()}
        parents = [places[links[index].props[2]] if index in links else -1 for index in range(len(models))]
        joints = stage.joints(list(map(name_of, models)), [model.props[2] == b"LimbNode" for model in models], parents)
        moved = stage.new_parents(joints)
        for index, leader in moved.items():
            parents[index], links[index].props[2] = leader, models[leader].props[0]

        @cache
        def node(index: int) -> Node | None:
            joint, parent = joints[index], node(parents[index]) if parents[index] >= 0 else None
            if joint is None or (parents[index] >= 0 and parent is None):
                return None
            placed = stage.objects[joint.obj]
            fixed = stage.rest.world(joint) if placed.is_skinned else None
            return Node(joint, _AXES.get(placed.kind, np.eye(4)), parent, outer, fixed)

        found = {index: made for index in range(len(models)) if (made := node(index))}
        for index in moved.keys() & found.keys():
            for name in PROPERTIES:
                _set_transform(models[index], name, self._resting(found[index], name))
        return [(models[index], made) for index, made in found.items()]

    def _curves(self, clip: Clip) -> Iterator[tuple[Element, bytes, str, dict[bytes, Floats]]]:
        """The element and the property that each group of curves sets, the group's name, and its components."""
        for model, node in self._nodes:
            for name, values, _ in node.curves(clip):
                resting = self._resting(node, name)
                _set_transform(model, name, resting, b"A+")
                columns = _fbx_values(name, values, np.radians(resting)).T
                yield model, *_TRANSFORMS[name], dict(zip((b"d|X", b"d|Y", b"d|Z"), columns, strict=True))
            lens = clip.samples.lenses.get(node.joint.obj)
            if lens is not None and (lens != clip.idle.lenses[node.joint.obj]).any():
                for camera in self._parts(model, b"Camera", b"NodeAttribute"):
                    yield camera, b"FocalLength", "FocalLength", {b"d|FocalLength": lens}
        for node, _, channels in {id(shape[1]): shape for shape in self.shapes}.values():
            for name, values in clip.weights(node.joint.obj):
                if name in channels:
                    yield channels[name], b"DeformPercent", "DeformPercent", {b"d|DeformPercent": 100 * values}

    def _resting(self, node: Node, name: str) -> Floats:
        if (node.joint, name) not in self._rests:
            pose = node.poses(self._stage.rest)[:, PROPERTIES[name]]
            self._rests[node.joint, name] = _fbx_values(name, pose, np.zeros(3))[0]
        return self._rests[node.joint, name]

    def _parts(self, owner: Element, kind: bytes, name: bytes = b"Deformer") -> list[Element]:
        return [part for part in self._attached.get(owner.props[0], ()) if part.id == name and part.props[2] == kind]

    def _add(self, kind: bytes, name: str, label: bytes, children: Iterable[Element] = ()) -> Element:
        self.objects.elems.append(element(kind, "LSS", next(self._ids), classed(name, label), b"", children=children))
        return self.objects.elems[-1]

    def _link(self, child: Element, parent: Element, path: bytes = b"") -> None:
        ends = child.props[0], parent.props[0]
        self._links.elems.append(
            element(b"C", "SLLS", b"OP", *ends, path) if path else element(b"C", "SLL", b"OO", *ends)
        )


def _fbx_values(name: str, values: Floats, near: Floats) -> Floats:
    return np.degrees(continuous_eulers(values, "XYZ", near)) if name == "rotation" else values


def _set_transform(model: Element, name: str, values: Floats, flags: bytes = b"A") -> None:
    _set_property(model, _TRANSFORMS[name][0], _TRANSFORMS[name][0], values, flags)


def _set_property(owner: Element, name: bytes, kind: bytes, values: Floats | list[float], flags: bytes) -> None:
    properties = child_named(owner, b"Properties70").elems
    properties[:] = [each for each in properties if each.props[0] != name]
    properties.append(element(b"P", "SSSS" + "D" * len(values), name, kind, b"", flags, *map(float, values)))


def _keys(ticks: Ints, values: Floats) -> list[Element]:
    """A curve's elements. Keys in the middle of a constant run are dropped."""
    values = values.astype(np.float32)
    changes = np.r_[True, values[1:] != values[:-1], True]
    kept = changes[:-1] | changes[1:]
    return [
        element(b"Default", "D", float(values[0])),
        element(b"KeyVer", "I", _KEY_VERSION),
        element(b"KeyTime", "l", ticks[kept]),
        element(b"KeyValueFloat", "f", values[kept]),
        element(b"KeyAttrFlags", "i", np.array([_LINEAR], np.int32)),
        element(b"KeyAttrDataFloat", "f", np.array(_TANGENTS, np.float32)),
        element(b"KeyAttrRefCount", "i", np.array([kept.sum()], np.int32)),
    ]
