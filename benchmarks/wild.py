"""Heads as people published them: which pass the judge, and whether the rig's own report tells of each fault.

python tools/run.py facewright.benchmarks.wild FOLDER [--pictures FOLDER]
"""

import argparse
import ast
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ..tools import run

_SHUT_EYES, _FUSED_LIPS = "eye is shut or painted on", "the lips are fused"
# For each fault that the judge knows, the checks and the words of a warning that are about it.
_TOLD_BY = {
    "missing_keys": ("Left out because",),
    "eye_open_pct": ("blink_open", _SHUT_EYES),
    "lid_ragged_pct": ("lid_ragged",),
    "eye_leaks_pct": ("eye_through", "eye_holes"),
    "gaze_shift_pct": ("iris_still", _SHUT_EYES, "eyeball to turn"),
    "mouth_width_pct": ("mouth_slit", "mouth_narrow", _FUSED_LIPS),
    "mouth_gap_mm": ("mouth_slit", _FUSED_LIPS),
    "hollow_pct": ("mouth_holes", "no inside", "it is hollow"),
    "wrong_jaw_pct": ("wrong_jaw",),
    "torn_mm": ("torn_seams",),
    "stray_mm": ("stray_motion",),
}


def compared(faults: dict[str, Any], report: dict[str, Any]) -> str:
    failed = [name for name, check in report["checks"].items() if not check["passed"]]
    said = " ".join([*failed, *report["warnings"]])
    untold = [fault for fault in faults if not any(sign in said for sign in _TOLD_BY.get(fault, ()))]
    verdict = f"UNTOLD {untold}" if untold else "FALSE ALARM" if failed and not faults else "agrees"
    return f"{verdict}; failed checks {failed}; {len(report['doubts'])} doubts"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="heads or kinds (default: all)")
    parser.add_argument("--pictures", type=Path, help="keep each rig, report and picture here")
    args = parser.parse_args()
    heads = json.loads((args.folder / "wild" / "index.json").read_text())
    with tempfile.TemporaryDirectory() as temporary:
        out, ours = args.pictures or Path(temporary), shlex.join([sys.executable, run.__file__, "facewright"])
        judge = [sys.executable, args.folder / "judge" / "wild.py", args.folder / "wild", *args.names]
        judged = subprocess.run([*judge, "--out", out, "--command", ours], capture_output=True, text=True)
        for name, _, result in (line.partition(" ") for line in judged.stderr.splitlines()):
            if name in heads:
                faults = ast.literal_eval(result[: result.rfind("}") + 1] or "{}")
                told = "" if "refused" in faults else compared(faults, json.loads((out / f"{name}.json").read_text()))
                print(name, faults or "passes", told)
    print(judged.stdout.splitlines()[-1])


if __name__ == "__main__":
    main()
