"""Reference files and the library folder."""

import io
import json
import pickle
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from facewright.formats.files import ASSETS
from facewright.formats.library import index as library_index
from facewright.formats.library import references
from facewright.formats.library.folders import Library, average_reference
from facewright.formats.library.references import read_card, read_reference, read_thumbnail
from facewright.solver.errors import FacewrightError
from facewright.solver.head import Shapes

RUN = Path(__file__).parents[2] / "tools" / "run.py"


def small(name, **changes):
    average = average_reference()
    shapes = Shapes.from_dense({"jawOpen": average.shapes.dense("jawOpen", len(average.face.vertices))})
    return replace(average, **{"name": name, "shapes": shapes, **changes})


def own_names(folder):
    return [entry.card.name for entry in Library(folder).entries if not entry.starter]


def rezipped(content, changes, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(new := io.BytesIO(), "w", compression) as archive:
        for name in old.namelist():
            archive.writestr(name, changes.get(name, lambda same: same)(old.read(name)))
    return new.getvalue()


def with_card(**fields):
    return lambda content: rezipped(content, {"card.json": lambda card: json.dumps(json.loads(card) | fields)})


def with_array(name, change):
    def changed(content):
        np.save(file := io.BytesIO(), change(np.load(io.BytesIO(content))))
        return file.getvalue()

    return lambda content: rezipped(content, {"arrays.npz": lambda arrays: rezipped(arrays, {f"{name}.npy": changed})})


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("whole")).add(small("bad")).path.read_bytes()


def test_a_reference_comes_back_as_it_was_saved(tmp_path):
    average, random = average_reference(), np.random.default_rng(0)
    count = len(average.face.vertices)
    keys = {"笑い": random.normal(0, 9, (count, 3)), "far": random.normal(0, 300, (count, 3))}
    saved = small("Zoë", shapes=Shapes.from_dense(keys), masks={"far": random.random(count)}, credit="Ann, CC0")
    path = Library(tmp_path).add(saved).path
    found = Library(tmp_path).load("zoë")
    assert (found.name, found.credit, found.attributes) == ("Zoë", "Ann, CC0", average.attributes)
    assert np.abs(found.shapes.dense("笑い", count) - keys["笑い"]).max() < 0.002
    assert np.abs(found.shapes.dense("far", count) - keys["far"]).max() < 0.03
    assert np.abs(found.masks["far"] - saved.masks["far"]).max() < 0.002
    assert np.array_equal(found.face.vertices, average.face.vertices)
    assert np.array_equal(found.face.edges("mouth"), average.face.edges("mouth"))
    assert found.skeleton.names == average.skeleton.names
    assert abs(found.skeleton.weights - average.skeleton.weights).max() == 0
    picture = read_thumbnail(path)
    assert picture[64, 64, 0] > 100 > picture[64, 0, 0]  # a face on a dark ground


def test_the_same_reference_makes_the_same_bytes(tmp_path, whole):
    assert Library(tmp_path).add(small("bad")).path.read_bytes() == whole


@pytest.mark.parametrize(
    "name", ["../../out", "/etc/x", "a/b\\c", "CON", "nul.txt", '"quoted", too', "顔", ".", "x" * 200, "$(ls) *"]
)
def test_any_name_stays_inside_the_folder(tmp_path, name):
    path = Library(tmp_path / "library").add(small(name)).path
    assert list(tmp_path.rglob("*.*")) == [path] and path.parent == tmp_path / "library"
    assert path.name.isascii() and len(path.name) < 80 and path.stem.split(".")[0] not in ("con", "nul")
    assert own_names(tmp_path / "library") == [name]


@pytest.mark.parametrize(
    ("name", "complaint"),
    [("", "needs a name"), ("a\nb", "one line"), ("x" * 201, "200"), ("Average", "starter"), ("MINE", "already")],
)
def test_unusable_names_are_refused(tmp_path, name, complaint):
    Library(tmp_path).add(small("mine"))
    with pytest.raises(FacewrightError, match=complaint):
        Library(tmp_path).add(small(name))
    assert own_names(tmp_path) == ["mine"]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda content: b"", "damaged"),
        (lambda content: content[: len(content) // 2], "damaged"),
        (lambda content: pickle.dumps({"name": "bad"}), "damaged"),
        (lambda content: content[:-5000] + bytes(99) + content[-4901:], "CRC"),
        (lambda content: rezipped(content, {"card.json": lambda card: "[" * 100_000}), "damaged"),
        (lambda content: rezipped(content, {"card.json": lambda card: card + b" " * 2**21}), "too large"),
        (lambda content: rezipped(content, {"profile.f32": lambda old: b"\xff" * len(old)}), "not finite"),
        (lambda content: rezipped(content, {}, zipfile.ZIP_BZIP2), "unknown way"),
        (with_card(format=2, keys=None), "newer Facewright"),
        (with_card(keys=[1]), "damaged"),
        (with_card(attributes={"age": 3}), "damaged"),
        (with_card(name="a\0b"), "damaged"),
    ],
)
def test_a_bad_file_is_skipped_by_name_and_the_rest_work(tmp_path, whole, damage, complaint):
    Library(tmp_path).add(small("good"))
    (tmp_path / "bad.fwref").write_bytes(damage(whole))
    library = Library(tmp_path, verify=True)
    [warning] = library.warnings
    assert "bad.fwref" in warning and complaint in warning
    assert "bad" not in library and library.load("good").shapes.names == ("jawOpen",)
    with pytest.raises(FacewrightError, match="in the way"):
        library.add(small("bad"), overwrite=True)


@pytest.mark.parametrize(
    "damage",
    [
        with_array("triangles", lambda old: old + 10**6),
        with_array("triangles", lambda old: -old),
        with_array("vertices", lambda old: old * np.nan),
        with_array("vertices", lambda old: old[:-1]),
        with_array("vertices", lambda old: old.astype(object)),
        with_array("key_rows", lambda old: old[::-1]),
        with_array("key_offsets", lambda old: old[:, :2]),
        with_array("curve_names", lambda old: old[::-1].astype("U3")),
        with_array("skeleton_weight_at", lambda old: old + 10**6),
        with_array("skeleton_parents", lambda old: old + 1),
    ],
)
def test_arrays_that_are_no_head_are_refused(tmp_path, whole, damage):
    (path := tmp_path / "bad.fwref").write_bytes(damage(whole))
    assert read_card(path).name == "bad"
    with pytest.raises(FacewrightError, match=r"bad\.fwref is damaged"):
        read_reference(path)


def test_any_changed_byte_is_noticed_or_harmless(tmp_path, whole):
    random, path = np.random.default_rng(0), tmp_path / "bad.fwref"
    path.write_bytes(whole)
    right, refused = read_reference(path), 0
    for place in [*random.integers(0, 90, 40), *random.integers(-330, 0, 160), *random.integers(0, len(whole), 20)]:
        changed = bytearray(whole)
        changed[place] ^= int(random.integers(1, 256))
        path.write_bytes(changed)
        try:
            assert np.array_equal(read_reference(path).shapes.deltas, right.shapes.deltas)
        except FacewrightError:
            refused += 1
    assert refused > 50


def test_arrays_cannot_unpack_without_bound(tmp_path, whole, monkeypatch):
    monkeypatch.setattr(references, "MOST_ARRAY_BYTES", 2**22)
    (path := tmp_path / "bad.fwref").write_bytes(with_array("masks", lambda old: np.zeros(2**23, np.uint8))(whole))
    assert path.stat().st_size < 2**19
    with pytest.raises(FacewrightError, match="unpack to more"):
        read_reference(path)


def test_a_copied_file_is_named_as_a_double(tmp_path, whole):
    for name in ("bad.fwref", "bad copy.fwref"):
        (tmp_path / name).write_bytes(whole)
    library = Library(tmp_path)
    assert library["bad"].path.name == "bad.fwref" and "bad copy.fwref" in library.warnings[0]


def test_rename_retag_and_remove(tmp_path):
    library = Library(tmp_path)
    library.add(small("one"))
    library.add(small("two"))
    with pytest.raises(FacewrightError, match="already exists"):
        library.edit("one", "two", {}, "")
    library.edit("one", "Uno", {"age": "old"}, "me")
    library.edit("two", "TWO", {}, "")
    assert own_names(tmp_path) == ["TWO", "Uno"] and len(list(tmp_path.iterdir())) == 2
    assert Library(tmp_path).load("uno").attributes == {"age": "old"}
    library.remove("two")
    assert own_names(tmp_path) == ["Uno"]
    with pytest.raises(FacewrightError, match="starter head"):
        library.remove("average")
    with pytest.raises(FacewrightError, match="did you mean Uno"):
        library.remove("unos")


def test_a_stale_view_of_the_folder_overwrites_nothing(tmp_path, monkeypatch):
    """The other process finishes while this one is writing."""
    draw, library = references.thumbnail, Library(tmp_path)

    def overtaken(face):
        monkeypatch.setattr(references, "thumbnail", draw)
        Library(tmp_path).add(small("same", credit="first"))
        return draw(face)

    monkeypatch.setattr(references, "thumbnail", overtaken)
    with pytest.raises(FacewrightError, match="exists"):
        library.add(small("same", credit="second"))
    assert [path.name for path in tmp_path.iterdir()] == ["same.fwref"]
    assert Library(tmp_path).load("same").credit == "first"


def test_two_processes_adding_at_once_lose_nothing(tmp_path):
    script = f"""
import dataclasses, pathlib, runpy, sys
runpy.run_path({str(RUN)!r})["load_checkout"]()
from facewright.formats.library.folders import Library, average_reference
for number in range(4):
    Library(pathlib.Path(sys.argv[1])).add(dataclasses.replace(average_reference(), name=sys.argv[2] + str(number)))
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, tmp_path / "new", prefix]) for prefix in "ab"]
    assert [writer.wait(300) for writer in writers] == [0, 0]
    assert own_names(tmp_path / "new") == [prefix + number for prefix in "ab" for number in "0123"]
    assert not Library(tmp_path / "new", verify=True).warnings


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    library = Library(tmp_path)
    library.add(small("mine", credit="old"))
    write = zipfile.ZipFile.writestr

    def full(archive, member, *rest):
        if member.filename == "arrays.npz":
            raise OSError(28, "No space left on device")
        write(archive, member, *rest)

    monkeypatch.setattr(zipfile.ZipFile, "writestr", full)
    with pytest.raises(FacewrightError, match="No space"):
        library.add(small("mine", credit="new"), overwrite=True)
    assert Library(tmp_path).load("mine").credit == "old" and len(list(tmp_path.iterdir())) == 1


def test_a_missing_or_unusable_folder_leaves_the_starter_heads(tmp_path):
    (tmp_path / "file").touch()
    for folder, complaint in ((tmp_path / "gone", "does not exist"), (tmp_path / "file", "Cannot read")):
        library = Library(folder)
        assert complaint in library.warnings[0] and "average" in library
    with pytest.raises(FacewrightError, match="Cannot write"):
        Library(tmp_path / "file").add(small("mine"))
    assert not (tmp_path / "gone").exists()


def test_the_index_saves_opening_files_and_never_hides_a_change(tmp_path, monkeypatch):
    for name in "abc":
        Library(tmp_path).add(small(name))
    read = []
    monkeypatch.setattr(library_index, "_MIN_CHANGES_TO_WRITE", 3)
    monkeypatch.setattr(library_index, "read_card", lambda path, verify: read.append(path.stem) or read_card(path))

    def in_a_new_process():
        library_index._cache.pop(tmp_path)
        read.clear()
        return {name: card.credit for name, card in library_index.read_cards(tmp_path, False, []).items()}

    credits = in_a_new_process()
    assert read == ["a", "b", "c"] and in_a_new_process() == credits and not read
    assert np.array_equal(Library(tmp_path)["b"].card.profile, read_card(tmp_path / "b.fwref").profile)
    Library(tmp_path).edit("b", "b", {}, "new")
    (tmp_path / "c.fwref").unlink()
    assert in_a_new_process() == {"a.fwref": credits["a.fwref"], "b.fwref": "new"} and read == ["b"]
    index = tmp_path / library_index.INDEX
    index.write_bytes(index.read_bytes()[:-40])
    assert len(in_a_new_process()) == 2 and read == ["a", "b"]


def test_the_assets_stay_small():
    assert sum(path.stat().st_size for path in ASSETS.rglob("*") if path.is_file()) < 15e6
