"""Recipes and mask files, as people save them."""

import numpy as np
import pytest

from facewright.formats.mask_files import mask_path, mask_paths, read_mask, write_mask
from facewright.formats.recipes import read_recipe, write_recipe
from facewright.solver.errors import FacewrightError
from facewright.solver.scans.recipe import Recipe, Row, resolved

ROWS = [("rire", "mouthSmileLeft", 1), ("öffnen", "jawOpen", 0.6)]
KEYS = ["mouthSmileLeft", "jawOpen", "jawOpen~50"]


def read(tmp_path, text):
    (tmp_path / "r.csv").write_bytes(text.encode())
    return read_recipe(tmp_path / "r.csv")


@pytest.mark.parametrize(
    "text",
    [
        "scan,key,weight\nrire,mouthSmileLeft,1\nöffnen,jawOpen,0.6",
        "\ufeffScan;Key;Weight\r\nrire;mouthSmileLeft;1,0\r\n;;\r\nöffnen;jawOpen;0,6\r\n",
        "sep=\t\nweight\n\nWEIGHT\tnote\tkey\tscan\t\n100%\tbig\tmouthSmileLeft\trire\t\n60 %\t\tjawOpen \töffnen\t\n",
        'Day 2, take 3,,\n"scan", "key", "weight"\n"rire", "mouthSmileLeft", "1"\n"öffnen", "jawOpen", "0,6"\n',
    ],
)
def test_spreadsheets_give_the_same_rows(tmp_path, text):
    assert [row[:3] for row in read(tmp_path, text)] == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header row"),
        ("scan,weight\na,1", "needs a header row"),
        ("scan,key,weight\n", "no rows"),
        ("scan,key,weight\n\nrire,jawOpen,much", 'row 3: the weight "much" is not a number'),
        ("scan,key,weight\nrire,jawOpen,nan", 'row 2: the weight "nan" is not a number'),
        ("scan,key,weight\nrire,jawOpen", "row 2: the weight is missing"),
        ("scan,key,weight\nrire,jawOpen,0,6", "row 2: a cell stands under no column"),
        ("scan,key,weight\nrire,jawOpen,60", "row 2: the weight 60 is not from 0 to 2"),
        ("scan,key,weight\nrire,jawOpn,1", 'row 2: there is no key "jawOpn"; did you mean "jawOpen"'),
        ("scan,key,weight\nyawn,jawOpen,1", 'row 2: there is no scan "yawn"'),
        ("scan,key,weight\nrire,jawOpen~50,1", "row 2: .* is no slider"),
        ("scan,key,weight\nrire,jawOpen,1\nRire,JawOpen,1", r"row 3: .* already has .*row 2"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, text, message):
    with pytest.raises(FacewrightError, match=message):
        resolved(read(tmp_path, text), ["rire"], KEYS)


def test_names_are_matched_as_people_spell_them():
    rows = resolved([Row("Rire.obj", "MouthSmile_L", 1), Row("rire", "jawopen", 0)], ["rire"], KEYS)
    assert Recipe.from_rows(rows).rows() == [Row("rire", "mouthSmileLeft", 1)]


def test_a_written_recipe_reads_back(tmp_path):
    rows = [*ROWS, ('a, "b"; c', "k", 0.25)]
    write_recipe(tmp_path / "r.csv", [Row(*row) for row in rows])
    assert [row[:3] for row in read_recipe(tmp_path / "r.csv")] == rows


def test_any_key_name_makes_a_file_inside_the_folder(tmp_path):
    names = ["../up", "a:b%20", ".dot", "笑い.L"]
    for name in names:
        write_mask(mask_path(tmp_path, name, ".npy"), np.array([0, 0.25, 1]))
    assert sorted(mask_paths(tmp_path)) == sorted(names)
    assert read_mask(mask_paths(tmp_path)["../up"], 3).tolist() == [0, 0.25, 1]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0, 1], "each of the 3 vertices"),
        ([0, 9, 255], "0 to 1"),
        ([0, np.nan, 1], "0 to 1"),
        ([{}] * 3, "Cannot read"),
    ],
)
def test_a_wrong_array_is_refused(tmp_path, values, message):
    np.save(tmp_path / "k.npy", np.array(values))
    with pytest.raises(FacewrightError, match=message):
        read_mask(tmp_path / "k.npy", 3)
