"""An actor for the sample head, whose true keys are known, and scans of them."""

import tempfile
from functools import cache
from pathlib import Path

import bpy
import numpy as np
from scipy.spatial.transform import Rotation

from facewright.bridge.mesh.meshes import add_mesh_object, read_head
from facewright.bridge.mesh.vertex_groups import read_groups
from support.heads import add_rigged_sample, world_keys

RECIPE = {
    "smile": {"mouthSmileLeft": 1, "mouthSmileRight": 1, "browInnerUp": 1},
    "open": {"jawOpen": 1},
    "yawn": {"jawOpen": 0.6, "eyeBlinkLeft": 1, "eyeBlinkRight": 1},
}
KEYS = sorted({key for weights in RECIPE.values() for key in weights})
MM = 0.001


class ActorShoot:
    """The actor's keys are the rig's, each at another strength, turned a little and swelling unevenly."""

    def __init__(self, folder):
        self.folder, self.skin = folder, add_rigged_sample(folder)
        self.objects = sorted(bpy.context.selected_objects, key=lambda obj: obj.name)
        head = read_head([self.skin])
        self.rest, self.triangles, self.start = head.vertices, head.triangles, self.keys()
        swell = 1 + 0.25 * np.sin(self.rest[:, 2:] / (20 * MM))
        turn = Rotation.from_euler("x", 15, degrees=True).as_matrix()
        self.actor = dict(self.start)
        for key, gain in {"mouthSmileLeft": 1.4, "mouthSmileRight": 1.4, "browInnerUp": 0.6}.items():
            self.actor[key] = gain * swell * self.start[key] @ turn
        self.actor["jawOpen"] = 0.7 * self.start["jawOpen"]
        self.set_recipe(RECIPE)

    def keys(self):
        return world_keys([self.skin])

    def set_recipe(self, recipe):
        rows = bpy.context.scene.facewright.scans.recipe
        rows.clear()
        for scan, weights in recipe.items():
            for key, weight in weights.items():
                row = rows.add()
                row.scan, row.key, row.weight = scan, key, weight

    def pose(self, weights, keys=None):
        return self.rest + sum(weight * (keys or self.actor)[key] for key, weight in weights.items())

    def moved(self, points, seed=0):
        """As a head that did not hold still."""
        rng, centre = np.random.default_rng(seed), self.rest.mean(0)
        turn = Rotation.from_rotvec(rng.normal(0, 0.04, 3)).as_matrix()
        return (points - centre) @ turn + centre + rng.normal(0, 4 * MM, 3)

    def add_scan(self, name, points, triangles=None):
        if name in bpy.data.objects:
            bpy.data.objects.remove(bpy.data.objects[name])
        return add_mesh_object(name, points, self.triangles if triangles is None else triangles)

    def add_scans(self, keys=None):
        poses = enumerate(RECIPE.items())
        return [self.add_scan(name, self.moved(self.pose(weights, keys), seed)) for seed, (name, weights) in poses]

    def write_scans(self):
        """The folder and the recipe file, as text."""
        (self.folder / "scans").mkdir()
        for seed, (name, weights) in enumerate(RECIPE.items()):
            with (self.folder / "scans" / f"{name}.obj").open("w") as file:
                np.savetxt(file, self.moved(self.pose(weights), seed)[:, [0, 2, 1]] * [1, 1, -1], "v %.7f %.7f %.7f")
                np.savetxt(file, self.triangles + 1, "f %d %d %d")
        bpy.ops.facewright.export_recipe(filepath=str(self.folder / "recipe.csv"))
        return {"scans": str(self.folder / "scans"), "recipe": str(self.folder / "recipe.csv")}

    def errors(self, keys, truth=None):
        """Each key's distance from the actor's, as a share of that."""
        truth = truth or self.actor
        return {key: np.linalg.norm(keys[key] - truth[key]) / np.linalg.norm(truth[key]) for key in KEYS}

    def mask(self, key):
        return read_groups(self.skin, [f"mask:{key}"]).toarray()[:, 0]


@cache
def _rigged():
    folder = tempfile.TemporaryDirectory()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    shoot = ActorShoot(Path(folder.name))
    bpy.ops.wm.save_as_mainfile(filepath=str(shoot.folder / "rigged.blend"), copy=True)
    return folder, shoot, [obj.name for obj in (shoot.skin, *shoot.objects)]


def open_shoot(folder):
    """Opening a file that was rigged once is quicker than rigging for every test."""
    kept, shoot, names = _rigged()
    bpy.ops.wm.open_mainfile(filepath=str(Path(kept.name, "rigged.blend")))
    shoot.folder, (shoot.skin, *shoot.objects) = folder, (bpy.data.objects[name] for name in names)
    return shoot
