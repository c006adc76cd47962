"""Rig every head, judge it for acting, and play the real take on it.

python tools/run.py facewright.benchmarks.acting SHARED [--heads NAME ...] [--pictures FOLDER] [--published]
"""

import argparse
import importlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from ..formats.library.references import SUFFIX, write_reference
from ..formats.models import part_model
from ..formats.takes import read_take
from ..solver.anatomy.analysis import analyse
from ..solver.arrays import Floats, norm
from ..solver.contact_sheet import Portraits, tiled
from ..solver.frame import LANDMARKS
from ..solver.geometry.paint import Paint
from ..solver.head import Head, Shapes
from ..solver.keys.names import ARKIT
from ..solver.keys.sliders import key_weight
from ..solver.library.card import Card
from ..solver.library.profile import Template
from ..solver.steps import finish
from ..tools import makehuman, run
from ..tools.starter_library.head import starter_head
from ..tools.starter_library.reference import starter_reference
from .contacts import Edges, Teeth, Truth, lid_edges, lip_edges

_MOST_CROSSING = 1.0
_NEW_POSE = 1.0  # teeth are drawn until every frame is within this many millimetres of one that has been
_PICTURES = 20
_SHOWN_SCORES = ("likeness", "open_at_70_pct", "resting_eye_pct", "gaze_deg", "press_widens_pct")


def crossings(truth: Truth, edges: Edges, deltas: Floats, values: Floats) -> Floats:
    """Millimetres by which two edges cross in each frame."""
    upper, lower = (
        edge.of(truth["vertices"]) + np.tensordot(values, [edge.of(delta) for delta in deltas], 1)
        for edge in (edges.upper, edges.lower)
    )
    return np.array([edges.crossing(*pair) for pair in zip(upper, lower, strict=True)])


def unlike_frames(poses: Floats, apart: float, most: int | None = None) -> list[int]:
    """Frames of `poses` (frames, points, axes), each the farthest from those before, until the rest are near one."""
    frames: list[int] = []
    distances = np.full(len(poses), np.inf)
    while distances.max() > apart and len(frames) != most:
        frames.append(int(distances.argmax()))
        distances = np.minimum(distances, norm(poses - poses[frames[-1]]).max(1))
    return frames


def teeth_showing(truth: Truth, teeth: Teeth, deltas: Floats, values: Floats) -> float:
    """The most square millimetres of tooth through the skin."""
    rest, deltas = truth["vertices"][teeth.rows], deltas[:, teeth.rows]
    frames = unlike_frames(np.tensordot(values, deltas[:, teeth.probes], 1), _NEW_POSE)
    return max(teeth.showing(rest + np.tensordot(values[frame], deltas, 1)) for frame in frames)


def pictures(truth: Truth, deltas: Floats, values: Floats) -> Floats:
    """The take's most varied frames, smooth-shaded."""
    head = Head(truth["vertices"], truth["triangles"], ("Head",), np.array([0, len(truth["vertices"])]))
    anatomy = finish(analyse(head, np.array([truth["landmarks"][name] for name in LANDMARKS]), part_model()))
    frames = sorted(unlike_frames(values[:, None], 0, _PICTURES))
    poses = Shapes.from_dense({str(at): np.tensordot(values[at], deltas, 1) for at in frames})
    portraits = Portraits(head, Paint.blank(len(head.triangles)), anatomy, scale=1.4)
    return tiled([portraits.draw(poses, {name: 1}) for name in poses.names], columns=5)


def measure(shared: Path, name: str, rigged: Path, picture_folder: Path | None) -> dict[str, Any]:
    judge, measures = (importlib.import_module(module) for module in ("judge", "measures"))
    truth = judge.load_head(shared / "heads" / f"{name}.truth.npz")
    shapes = judge.open_shapes(truth, rigged)
    scores = measures.score(truth, shapes, measures.ACTING)

    take = read_take(shared / "takes" / "live-link-face.csv")
    sliders = {key: take.channels.get(key, 0 * take.times).clip(0, 1) for key in (*ARKIT, *shapes)}
    values = np.transpose([key_weight(key, sliders) for key in shapes])
    deltas = np.array(list(shapes.values()), np.float32)
    lids = max(crossings(truth, lid_edges(truth, side), deltas, values).max() for side in "LR")
    lips = crossings(truth, lip_edges(truth), deltas, values).max()
    teeth = teeth_showing(truth, Teeth(truth, shapes), deltas, values)
    if picture_folder:
        judge.save_png(pictures(truth, deltas, values), picture_folder / f"{name}.png")

    played = {"lids_cross_mm": round(lids, 2), "lips_cross_mm": round(lips, 2), "teeth_show_mm2": teeth}
    faults = (lids > _MOST_CROSSING, lips > _MOST_CROSSING, teeth > 0)
    failed = [*measures.failures(scores, measures.ACTING), *itertools.compress(played, faults)]
    return {"head": name, **{key: scores.get(key) for key in _SHOWN_SCORES}, **played, "failures": failed}


def _add_published(library: Path) -> list[str]:
    """Store MakeHuman's face units as they are published; returns the flags that rig from them."""
    head = starter_head()
    reference = starter_reference("published", {key: head.offsets(makehuman.face_unit(key)) for key in ARKIT})
    write_reference(library / f"published{SUFFIX}", reference, Card.of(reference, Template(reference.face)))
    return ["--reference", "published"]


def main() -> bool:
    """Prints one JSON line for each head; says whether all passed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--heads", nargs="+", metavar="NAME", help="default: all")
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="draw frames of the take for each head")
    parser.add_argument("--published", action="store_true", help="rig from MakeHuman's face units, for comparison")
    args = parser.parse_args()
    sys.path.insert(0, str(args.shared / "judge"))
    heads, passed = args.shared / "heads", True
    if args.pictures:
        args.pictures.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        rigged = Path(folder, "rigged.blend")
        flags = ["--library", folder, *(_add_published(Path(folder)) if args.published else [])]
        for name in args.heads or sorted(path.stem for path in heads.glob("*.blend")):
            rigged.unlink(missing_ok=True)
            rig = ["rig", heads / f"{name}.blend", "--landmarks", heads / f"{name}.landmarks.json", "-o", rigged]
            subprocess.run([sys.executable, run.__file__, "facewright", *rig, *flags], check=True, capture_output=True)
            result = measure(args.shared, name, rigged, args.pictures)
            print(json.dumps(result), flush=True)
            passed &= not result["failures"]
    return passed


if __name__ == "__main__":
    os._exit(not main())  # bpy can hang in a normal exit
