"""Every stored format is read at its present number, and refused at the next with a message that names the data."""

import json
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from support.characters import add_head

from facewright.bridge.animation import layers
from facewright.bridge.keys import silencing
from facewright.bridge.records import key_record, markers, rig_record, stored_arrays
from facewright.formats.library import references
from facewright.formats.sample_head import read_sample_head
from facewright.solver.errors import FacewrightError


def read_base_pose(head, number):
    head["facewright_base_pose"] = json.dumps({"format": number, "bones": {}})
    layers.read_bones(head, layers.BASE_POSE)


def read_silenced(head, number):
    head.data.shape_keys["facewright_silenced"] = {"format": number}
    silencing.wake(head.data.shape_keys)


def read_keys(head, number):
    head.data["facewright_keys"] = json.dumps({"format": number, "keys": {}})
    key_record.read_record(head.data)


def read_markers(head, number):
    markers.write_markers(head, {"chin": np.zeros(3)}, by_hand=True)
    head.facewright_markers.version = number
    markers.marker_holder([head])


def read_rig(head, number):
    rig_record.write_rig_record(head, "average", read_sample_head().landmarks, rig_record.RigSetup())
    head.data["facewright_rig"] = json.dumps(json.loads(head.data["facewright_rig"]) | {"format": number})
    rig_record.read_rig_record([head])


def read_arrays(head, number):
    stored_arrays.write_arrays(head.data, "facewright_solved", {"rows": np.arange(3)})
    head.data["facewright_solved"]["format"] = number
    stored_arrays.read_arrays(head.data, "facewright_solved")


def read_reference(_, number):
    with ZipFile(references.STARTER_FOLDER / "average.fwref") as source, ZipFile("hero.fwref", "w") as copy:
        copy.writestr("card.json", json.dumps(json.loads(source.read("card.json")) | {"format": number}))
        copy.writestr("profile.f32", source.read("profile.f32"))
    references.read_card(Path("hero.fwref"))


@pytest.mark.parametrize(
    ("store_and_read", "newest", "subject", "remedy"),
    [
        (read_base_pose, 1, '"Head" was posed', "update the add-on"),
        (read_silenced, 1, '"Head" was baked', "update the add-on"),
        (read_keys, 2, 'The keys of "Head" were made', "update the add-on"),
        (read_markers, 1, 'The markers of "Head" were placed', "update, or clear them"),
        (read_rig, 1, '"Head" was rigged', "update the add-on"),
        (read_arrays, 1, '"Head" was split', "update the add-on"),
        (read_reference, 1, "hero.fwref was made", "update the add-on"),
    ],
)
def test_a_newer_format_is_refused(scene, tmp_path, monkeypatch, store_and_read, newest, subject, remedy):
    monkeypatch.chdir(tmp_path)
    head = add_head()
    head.shape_key_add(name="Basis")
    store_and_read(head, newest)
    with pytest.raises(FacewrightError) as refusal:
        store_and_read(head, newest + 1)
    assert str(refusal.value) == f"{subject} by a newer Facewright (format {newest + 1}): {remedy}"
