"""Build and validate the extension's zips, one for each platform, with scipy inside.

python tools/build_extension.py [--platforms linux-x64 ...] [--output dist]

Needs pip and bpy, whose wheel holds Blender's own extension builder.
"""

import argparse
import importlib.metadata
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SCIPY = "1.15.3"  # works with every numpy from Blender 4.3's to 5.3's
PYTHONS = ("3.11", "3.13")
WHEEL_PLATFORMS = {
    "linux-x64": "manylinux2014_x86_64",
    "macos-arm64": "macosx_12_0_arm64",
    "macos-x64": "macosx_10_13_x86_64",
    "windows-x64": "win_amd64",
}
_WHEEL_CACHE = Path.home() / ".cache" / "facewright" / "wheels"


def shipped_files() -> list[Path]:
    """The pip package's modules and assets, so the two can never differ."""
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]["packages"]
    modules = [path for package in packages for path in ROOT.joinpath(*package.split(".")[1:]).glob("*.py")]
    return [*modules, *filter(Path.is_file, (ROOT / "assets").rglob("*")), ROOT / "LICENSE", ROOT / "README.md"]


def scipy_wheel(platform: str, python: str) -> Path:
    folder = _WHEEL_CACHE / f"{SCIPY}-{platform}-{python}"
    if not any(folder.glob("*.whl")):
        target = ["--python-version", python, "--platform", WHEEL_PLATFORMS[platform], "--only-binary=:all:"]
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", str(folder)]
        subprocess.run([*pip, *target, f"scipy=={SCIPY}"], check=True)
    return next(folder.glob("*.whl"))


def blender_ext(*arguments: str | Path) -> None:
    bpy_folder = Path(str(importlib.metadata.distribution("bpy").locate_file("bpy")))
    builder = next(bpy_folder.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    subprocess.run([sys.executable, builder, *arguments], check=True)


def build(platform: str, output: Path) -> Path:
    manifest = (ROOT / "blender_manifest.toml").read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(folder, "source"), Path(folder, "built")
        copies = {path.relative_to(ROOT).as_posix(): path for path in shipped_files()}
        wheels = {f"./wheels/{path.name}": path for path in (scipy_wheel(platform, python) for python in PYTHONS)}
        for name, path in (copies | wheels).items():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, source / name)
        every_platform = json.dumps(tomllib.loads(manifest)["platforms"])
        one_platform = f"{json.dumps([platform])}\nwheels = {json.dumps(list(wheels))}"
        (source / "blender_manifest.toml").write_text(manifest.replace(every_platform, one_platform), "utf-8")
        built.mkdir()
        blender_ext("build", "--split-platforms", "--source-dir", source, "--output-dir", built)
        archive = next(built.glob("*.zip"))
        blender_ext("validate", archive)
        output.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(archive, output / archive.name))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--platforms", nargs="+", choices=WHEEL_PLATFORMS, default=list(WHEEL_PLATFORMS))
    parser.add_argument("--output", type=Path, default=ROOT / "dist")
    args = parser.parse_args()
    for platform in args.platforms:
        print(build(platform, args.output))


if __name__ == "__main__":
    main()
