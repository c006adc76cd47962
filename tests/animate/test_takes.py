import numpy as np
import pytest
from support.slider_rigs import write_take

from facewright.formats import takes
from facewright.formats.takes import read_take
from facewright.solver.animation.capture import CaptureSettings, Take, adjusted, channel_of_keys
from facewright.solver.errors import FacewrightError

PLAIN = "Timecode,BlendShapeCount,JawOpen,HeadYaw\n10:00:00:58.500,2,0.25,-0.5\n10:00:01:00.500,2,0.5,0\n"
PLAIN += "10:00:01:02.500,2,1.05,0.5\n"


@pytest.mark.parametrize(("rate", "step"), [(60, 2), (60, 1), (30, 1), (24, 1), (25, 1), (50, 2), (30, 0.5), (120, 4)])
@pytest.mark.parametrize("start", [47_000, 86_398], ids=["noon", "midnight"])
def test_time_comes_from_the_timecodes_through_dropped_rows(tmp_path, rate, step, start):
    frames = np.delete(np.arange(200) * step, np.random.default_rng(rate).choice(np.arange(1, 200), 12, replace=False))
    take = read_take(write_take(tmp_path / "t.csv", {"JawOpen": frames / 800}, start * rate + 3.25 + frames, rate))
    assert take.timecode_rate == rate and not take.warnings
    assert take.times == pytest.approx(frames / rate)
    assert take.channels["jawOpen"] == pytest.approx(frames / 800)


def test_a_rate_that_cannot_be_seen_is_said_to_be_assumed_and_can_be_set(tmp_path):
    path = write_take(tmp_path / "t.csv", {"JawOpen": [0, 1]}, [3, 9], 30)
    assert "60 is assumed" in read_take(path).warnings[0]
    assert read_take(path, 30).times[1] == pytest.approx(0.2) and not read_take(path, 30).warnings
    with pytest.raises(FacewrightError, match=r"line 3: .* does not fit a timecode rate of 5"):
        read_take(path, 5)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", ", ").lower(),
        "Take 3, with timecode\n\n" + PLAIN.replace("\n", ",\n,,,\n"),
        "".join(",".join(f'"{cell}"' for cell in line.split(",")[::-1]) + "\n" for line in PLAIN.splitlines()),
        PLAIN.replace("\n", ",Remarks\n"),
        PLAIN + "10:00:01:02.500,2,1.05,0.5\n10:00:01:04.500,0\n",
    ],
    ids=["plain", "windows", "decimal commas", "tabs", "lower case", "title", "quoted", "remarks", "repeat, lost face"],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "t.csv").write_bytes(text.encode())
    take = read_take(tmp_path / "t.csv")
    assert take.times == pytest.approx([0, 1 / 30, 2 / 30])
    assert {name: list(values) for name, values in take.channels.items()} == {
        "jawOpen": [0.25, 0.5, 1.05],
        "HeadYaw": [-0.5, 0, 0.5],
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no Timecode column"),
        (PLAIN.splitlines()[0], "no rows"),
        (PLAIN[:-7], "line 4: 3 values for 4 columns"),
        (PLAIN.replace("0.25", "0,25"), "line 2: 5 values for 4 columns"),
        (PLAIN.replace("0.25", "nan"), 'line 2: JawOpen must be a number, not "nan"'),
        (PLAIN.replace("0.25", ""), 'line 2: JawOpen must be a number, not ""'),
        (PLAIN.replace("10:00:01:00", "1.5"), "line 3: .* is not a timecode"),
        (PLAIN.replace("10:00:01:02", "09:00:01:02"), "line 4: the timecode runs backwards"),
        (PLAIN.replace("HeadYaw", "jawOpen"), "JawOpen twice"),
    ],
)
def test_broken_files_name_the_line_and_the_cause(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(FacewrightError, match=cause):
        read_take(tmp_path / "t.csv")


def changed(neutral_time=None, **settings):
    names = ["mouthLeft", "jawRight", "eyeBlinkLeft", "LeftEyeYaw", "HeadPitch"]
    take = Take(np.arange(3.0), {name: np.array([0.2, 1, 0.6]) for name in names}, 60)
    return adjusted(take, CaptureSettings(**settings), neutral_time).channels


def test_mirroring_and_swapping():
    mirrored = {name: values[1] for name, values in changed(mirror=True).items()}
    assert mirrored == {"mouthRight": 1, "jawLeft": 1, "eyeBlinkRight": 1, "RightEyeYaw": -1, "HeadPitch": 1}
    assert list(changed(swap_slides=True))[:4] == ["mouthRight", "jawLeft", "eyeBlinkLeft", "LeftEyeYaw"]


def test_a_neutral_is_subtracted_and_a_blink_still_shuts():
    assert changed(0)["eyeBlinkLeft"] == pytest.approx([0, 1, 0.5])
    assert changed(0)["HeadPitch"] == pytest.approx([0, 0.8, 0.4])
    with pytest.raises(FacewrightError, match="outside the take"):
        changed(2.5)


def test_smoothing_is_a_gaussian_mean_that_spares_blinks():
    share = np.exp(-0.5)
    assert changed(smoothing=1)["mouthLeft"][1] == pytest.approx((1 + 0.8 * share) / (1 + 2 * share))
    assert changed(smoothing=1)["eyeBlinkLeft"][1] == 1


def test_each_expression_plays_once():
    keys = ["JawOpen", "jawOpen", "cheekPuff_L", "cheekPuff_R", "wink", "other"]
    assert channel_of_keys(["jawOpen", "cheekPuff", "Wink"], keys) == {
        "jawOpen": "jawOpen",
        "cheekPuff_L": "cheekPuff",
        "cheekPuff_R": "cheekPuff",
        "wink": "Wink",
    }


def long_take(path, rows=121, **columns):
    return write_take(path, {name: np.broadcast_to(own, rows) for name, own in columns.items()}, 2e6 + np.arange(rows))


def test_slides_and_eyes_are_named_from_the_other_side_in_the_file(tmp_path):
    path = long_take(tmp_path / "t.csv", MouthLeft=0.1, JawRight=0.2, LeftEyeYaw=0.3, MouthSmileLeft=0.4, HeadYaw=0.5)
    first = {name: values[0] for name, values in read_take(path).channels.items()}
    assert first == {"mouthRight": 0.1, "jawLeft": 0.2, "RightEyeYaw": 0.3, "mouthSmileLeft": 0.4, "HeadYaw": 0.5}


@pytest.mark.parametrize("row", [0, 1, 60, 120])
@pytest.mark.parametrize("stray", ["00:00:00:00", "23:59:59:00", "09:15:50:00"])
def test_a_stray_timecode_is_passed_over(tmp_path, row, stray):
    lines = long_take(tmp_path / "t.csv", JawOpen=0.5).read_text().splitlines()
    lines[row + 1] = stray + lines[row + 1][11:]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    take = read_take(tmp_path / "t.csv")
    assert len(take.times) == 120 and take.times[-1] == pytest.approx(2, abs=0.02)
    assert take.warnings[0].endswith(f"line {row + 2}")


def test_a_long_pause_is_refused_unless_the_face_was_out_of_sight(tmp_path):
    path = write_take(tmp_path / "t.csv", {"JawOpen": np.zeros(20)}, np.r_[np.arange(10), 6000 + np.arange(10)])
    with pytest.raises(FacewrightError, match="line 12: the timecode jumps ahead by 100 s"):
        read_take(path)
    lines = path.read_text().splitlines()
    path.write_text("\n".join([*lines[:11], *["00:00:50:00,0"] * 100, *lines[11:]]))
    assert read_take(path).times[-1] == pytest.approx(100.15)


def test_percentages_and_degrees_are_recognised_and_a_single_odd_weight_is_refused(tmp_path):
    take = read_take(long_take(tmp_path / "t.csv", JawOpen=40, EyeBlinkLeft=1, HeadYaw=np.linspace(0, 18, 121)))
    assert [values[-1] for values in take.channels.values()] == pytest.approx([0.4, 0.01, np.pi / 10])
    with pytest.raises(FacewrightError, match="line 9: a weight of 40 among weights from 0 to 1"):
        read_take(long_take(tmp_path / "t.csv", JawOpen=np.where(np.arange(121) == 7, 40, 0.4)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_too_many_rows_are_refused_before_the_file_is_loaded(tmp_path, monkeypatch, encoding):
    path = long_take(tmp_path / "t.csv", JawOpen=0.5)
    path.write_text(path.read_text(), encoding=encoding)
    monkeypatch.setattr(takes, "MAX_ROWS", 121)
    assert len(read_take(path).times) == 121
    monkeypatch.setattr(takes, "MAX_ROWS", 120)
    monkeypatch.setattr(takes, "read_table", pytest.fail)
    with pytest.raises(FacewrightError, match="over 120 rows"):
        read_take(path)
