"""Sensor logs: however a table is written, it gives the same samples at the right times."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nnlite import NnliteError
from nnlite.tasks.files import table_stream
from nnlite.tasks.files.audio import write_wav
from nnlite.tasks.files.sensors import (
    SensorSignal,
    find_logs,
    holds_sensor_logs,
    is_sensor_log,
    open_log,
)

RATE = 50
TIMES = np.arange(400) / RATE


def motion(times):
    return np.column_stack([np.sin(2 * np.pi * times), 9.81 + np.cos(np.pi * times)]).round(4)


def write(path, header, times=TIMES, stamp="{:.3f},".format, row="{},{}"):
    rows = [stamp(t) + row.format(*values) for t, values in zip(times, motion(times), strict=True)]
    path.write_text("\n".join([header, *rows]) + "\n")
    return path


def read(path, rate=None, target=RATE, channels=None):
    return np.concatenate(list(open_log(path, rate).blocks(target, channels)))


def clock(start, form):
    def stamp(seconds):
        moment = np.datetime64(start) + np.timedelta64(round(seconds * 1000), "ms")
        return form.format(*str(moment).split("T"))

    return stamp


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(table_stream, "BLOCK_LINES", 97)


@pytest.mark.parametrize(
    ("header", "stamp"),
    [
        ("time,x,y", "{:.3f},".format),
        ("Time (ms),x,y", lambda t: f"{t * 1000 + 77:.0f},"),
        ("micros,x,y", lambda t: f"{t * 1e6:.0f},"),
        ("timestamp,x,y", lambda t: f"{1715934600e3 + t * 1e3:.0f},"),
        ("when,x,y", clock("2024-05-17T08:30", "{} {},")),
        ("time,x,y", clock("2024-05-17T08:30", "{}T{}+02:00,")),
        ("time,x,y", clock("2024-05-17T23:59:57", "{1},")),
        ("date,time,x,y", clock("2024-05-17T23:59:57", "{},{},")),
        ("Logger 7\n\ntime,x,y", "{:.3f},".format),
        (",subject,note,t,x,y", lambda t: f'{t * RATE:.0f},3,"a, b",{t:.2f},'),
    ],
)
def test_a_time_column_in_any_form_gives_the_rate(tmp_path, header, stamp):
    log = open_log(write(tmp_path / "a.csv", header, stamp=stamp))
    assert log.channels == ("x", "y")
    assert (log.rate, log.seconds) == pytest.approx((RATE, 8), rel=1e-4)
    np.testing.assert_allclose(read(log.path), motion(TIMES), atol=1e-4)


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace(",", ";").replace(".", ",").encode(),
        lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", ",\n").encode("utf-8-sig"),
        lambda text: text.replace(",", ", ").replace("-", "−").encode(),
        lambda text: text.replace("\n4.000", "\n\ntime,x,y\n4.000").encode(),
    ],
)
def test_a_table_as_people_save_it(tmp_path, resave):
    clean = write(tmp_path / "a.csv", "time,x,y")
    (tmp_path / "b.csv").write_bytes(resave(clean.read_text()))
    np.testing.assert_array_equal(read(tmp_path / "b.csv"), read(clean))


def test_dates_place_a_gap_of_days(tmp_path):
    rows = ["01/02/2024 17:00:00,1", "01/02/2024 17:00:01,2", "01/02/2024 17:00:02,3"]
    (tmp_path / "a.csv").write_text("\n".join(["time,x", *rows, "03/02/2024 8:00:00,4"]))
    assert open_log(tmp_path / "a.csv").seconds == 39 * 3600 + 1


def test_a_point_between_thousands_is_no_decimal_mark(tmp_path):
    (tmp_path / "a.csv").write_text("x;y\n985;3\n1.012;4\n990;5\n")
    assert read(tmp_path / "a.csv", RATE)[:, 0].tolist() == [985, 1012, 990]


def test_a_spreadsheet_and_a_slow_wav_are_logs(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in [["x", "y"], *motion(TIMES).tolist()]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    np.testing.assert_allclose(read(tmp_path / "a.xlsx", RATE), motion(TIMES), atol=1e-6)
    write_wav(tmp_path / "a.wav", motion(TIMES) / 16, RATE, "FLOAT")
    write_wav(tmp_path / "sound.wav", motion(TIMES) / 16, 2048)
    assert is_sensor_log(tmp_path / "a.wav")
    assert not is_sensor_log(tmp_path / "sound.wav")
    np.testing.assert_allclose(read(tmp_path / "a.wav") * 16, motion(TIMES), atol=1e-6)


def test_a_wav_log_that_is_cut_short_is_named(tmp_path, capsys):
    write_wav(path := tmp_path / "a.wav", motion(TIMES) / 16, RATE)
    path.write_bytes(path.read_bytes()[: 44 + 4 * 100])
    assert len(read(path)) == 100
    assert "shorter than its header says" in capsys.readouterr().err


def test_channels_are_matched_by_name(tmp_path):
    path = write(tmp_path / "a.csv", "time,Acc Y,battery,ACC-X", row="{1},3.7,{0}")
    np.testing.assert_allclose(read(path, channels=["acc_x", "acc_y"]), motion(TIMES), atol=1e-6)
    with pytest.raises(NnliteError, match="lacks the channel 'acc_z'"):
        read(path, channels=["acc_x", "acc_z"])


def test_jittered_times_are_resampled(tmp_path):
    times = TIMES + np.append(0, np.random.default_rng(0).uniform(-0.008, 0.008, 399)).round(3)
    samples = read(write(tmp_path / "a.csv", "time,x,y", times))
    np.testing.assert_allclose(samples[:399], motion(TIMES)[:399], atol=0.01)


@pytest.mark.parametrize("own_rate", [50, 400])
def test_a_gap_is_never_bridged(tmp_path, own_rate):
    times = np.arange(8 * own_rate) / own_rate
    times = times[(times <= 3) | (times >= 5)]
    samples = read(write(tmp_path / "a.csv", "time,x,y", times, "{:.4f},".format))
    missing = np.isnan(samples).all(axis=1)
    assert missing[(TIMES > 3.01) & (TIMES < 4.99)].all()
    clear = (np.abs(TIMES - 4) > 1.3) & (np.abs(TIMES - 4) < 3.7)
    np.testing.assert_allclose(samples[clear], motion(TIMES)[clear], atol=0.02)


def test_a_faster_log_is_filtered_before_it_is_thinned():
    hum = np.sin(2 * np.pi * 60 * np.arange(4000) / 500)  # it would alias to 10 Hz
    samples = np.concatenate(list(SensorSignal(hum, 500).blocks(RATE)))
    assert np.abs(samples[50:-50]).max() < 0.01


def test_empty_cells_keep_their_time(tmp_path, capsys):
    lines = write(tmp_path / "a.csv", "x,y", stamp=lambda t: "").read_text().splitlines()
    lines[101] = "0.1,"
    lines[201:251] = ["NaN,NaN"] * 50
    (tmp_path / "a.csv").write_text("\n".join(lines))
    expected = motion(TIMES)
    expected[200:250] = np.nan
    np.testing.assert_allclose(read(tmp_path / "a.csv", RATE), expected, atol=0.01)
    assert "51 rows with an empty cell" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n3,4\n", "no time column.*rate="),
        ("1,2\n3,4\n", "no header"),
        ("time,x\n", "no rows"),
        ("time,x\n0,1\n20,2\n40,3\n", "seconds, milliseconds"),
        ("time,x\n45429.35416,1\n45429.35417,2\n", "a spreadsheet's dates"),
        ("time,x\n0.1,1\n0.2,2\n0.15,3\n", "line 4: the time is missing or goes back"),
        ("time,x\n0.1,1\n0.2,ERR\n0.3,3\n", "line 3: 'ERR' under 'x'"),
        ("time,x\n0.1,1\n0.2,2\n0.3,3,4\n0.4,5\n", "line 4: it has 3 cells"),
        ("time (s),x\n1,1\n1,2\n1,3\n2,3\n", "does not rise"),
        ("time,x\n8:30:00 AM,1\n8:30:01 AM,2\n", "write times as seconds"),
        ("time (s),x\n0,1\n1,2\n2,3\n", "1 rows a second.*needs 50"),
        ("time,x\n0.00,1\n0.02,2\n0.04,3\n99999999.0,3\n", "jumps by 1157 days"),
        ("time,x,y\n0.00,1,\n0.02,,2\n", "no row has a value in every channel"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(NnliteError, match=message):
        read(tmp_path / "a.csv")


def test_logs_are_told_from_their_labels(tmp_path):
    logs = [
        write(tmp_path / "a.csv", "time,x,y"),
        write(tmp_path / "b.csv", "x,y", stamp=lambda t: ""),
        write(tmp_path / "c.csv", "time,x,y,activity", row="{},{},walk"),
    ]
    (tmp_path / "a.labels.csv").write_text("start,end,label\n1,2,walk\n")
    (tmp_path / "b.txt").write_text("1\t2\twalk\n")
    assert holds_sensor_logs(tmp_path)
    assert find_logs(tmp_path) == logs
    write_wav(tmp_path / "sound.wav", np.zeros(100), 8000)
    assert not holds_sensor_logs(tmp_path)


CELLS = st.floats(-1e20, 1e20).map(repr) | st.text('0123456789.eE+- ,"x', max_size=5)


@settings(max_examples=200)
@given(st.lists(st.lists(CELLS, min_size=2, max_size=4), min_size=1, max_size=2))
def test_the_quick_parser_gives_the_slow_ones_cells_or_gives_up(tmp_path, rows):
    (tmp_path / "a.csv").write_text("x,note,y\n1.5,a,2\n")
    table, lines = table_stream.TableStream(tmp_path / "a.csv"), [",".join(r) + "\n" for r in rows]
    columns = table._plain(lines, ["x", "y"], ["note"])
    if columns:
        cells = list(csv.reader(lines))
        assert columns["note"].tolist() == [row[1] for row in cells]
        for name, place in (("x", 0), ("y", 2)):
            expected = [float(row[place]) for row in cells]
            np.testing.assert_allclose(columns[name], expected, 1e-14, 1e-300)
    assert table._plain(['-1.5e2,"a, b", .25,\n'], ["x", "y"], [])["y"] == 0.25
