"""Animation of materials, cameras and lights in a glTF (KHR_animation_pointer), carried from the file that had it."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from ...solver.arrays import Floats
from .glb import Glb, Json

EXTENSION = "KHR_animation_pointer"
# A list in the file, the index in it, and the property. Blender's importer turns those of nodes into plain curves.
_POINTER = re.compile(r"/(materials|cameras|extensions/KHR_lights_punctual/lights)/(\d+)/(.+)")


def read_pointers(gltf: Json, decode: Callable[[int], Floats]) -> Iterator[Json]:
    """Each curve, with its owner by name, since an export numbers them anew. `decode` reads an accessor."""
    for clip in gltf.get("animations", ()):
        for channel in clip["channels"]:
            pointer = channel["target"].get("extensions", {}).get(EXTENSION, {}).get("pointer", "")
            if found := _POINTER.fullmatch(pointer):
                sampler, owner = clip["samplers"][channel["sampler"]], _listed(gltf, found[1])[int(found[2])]
                yield {
                    **{"clip": clip.get("name", ""), "list": found[1], "property": found[3]},
                    "owner": owner.get("name", f"Material_{found[2]}"),
                    "interpolation": sampler.get("interpolation", "LINEAR"),
                    **{name: decode(sampler[name]).tolist() for name in ("input", "output")},
                }


def add_pointers(glb: Glb, animations: list[Json], curves: list[Json]) -> None:
    """Add the curves to the clips of the same names, creating those. Curves whose owner is gone are skipped."""
    for curve in curves:
        owners = _listed(glb.json, curve["list"])
        index = next((index for index, owner in enumerate(owners) if owner.get("name") == curve["owner"]), None)
        *holders, _ = curve["property"].split("/")
        if index is None or not _ensure_path(owners[index], holders):
            continue
        if not any(clip["name"] == curve["clip"] for clip in animations):
            animations.append({"name": curve["clip"], "channels": [], "samplers": []})
        clip = next(clip for clip in animations if clip["name"] == curve["clip"])
        pointer = {EXTENSION: {"pointer": f"/{curve['list']}/{index}/{curve['property']}"}}
        clip["channels"].append(
            {"sampler": len(clip["samplers"]), "target": {"path": "pointer", "extensions": pointer}}
        )
        times = glb.add(np.array(curve["input"]), min=curve["input"][0], max=curve["input"][-1])
        values = glb.add(np.array(curve["output"]))
        clip["samplers"].append({"input": times, "output": values, "interpolation": curve["interpolation"]})
        used = [*glb.json.get("extensionsUsed", ()), EXTENSION, *(name for name in holders if name.startswith("KHR_"))]
        glb.json["extensionsUsed"] = list(dict.fromkeys(used))


def _listed(gltf: Json, path: str) -> list[Json]:
    *holders, last = path.split("/")
    for name in holders:
        gltf = gltf.get(name, {})
    return gltf.get(last, [])


def _ensure_path(owner: Json, holders: list[str]) -> bool:
    """Blender leaves out an extension whose values are the defaults. A texture that is gone cannot be put back."""
    for place, name in enumerate(holders):
        if name not in owner and any(later.endswith("Texture") for later in holders[place:]):
            return False
        owner = owner.setdefault(name, {})
    return True
