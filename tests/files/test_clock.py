from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nnlite import NnliteError
from nnlite.tasks.files.clock import Clock, later, parse_time, stamp, time_in_name
from nnlite.tasks.files.finding import find_files

MOMENT = datetime(2024, 5, 17, 20, 30)


@pytest.mark.parametrize(
    "name",
    [
        "20240517_203000.WAV",
        "S4A01234_20240517$203000.wav",
        "cam2-20240517203000123.flac",
        "2024-05-17T20-30-00.wav",
        "2024_05_17_20_30.wav",
        "pen 3 2024-05-17 20h30m00s.wav",
        "Recording 2024-05-17 at 8.30.00 PM.wav",
        "20240517_2030_01.wav",
        "20240517_203000_amp.wav",
        "site/2024-05-17/203000.wav",
        "2023-01-01/20240517-2030.wav",
        "SITE_20230101_2024-05-17_20-30-00.wav",
        "SITE_20230101_20240517_203000.wav",
        "20240517_203000_20240517_213000.wav",
        "20240517_203000-0001.wav",
        "20240517_203000T.WAV",
        "20240517_203000_zone2.wav",
    ],
)
def test_times_in_names(name):
    assert time_in_name(name) == MOMENT


@pytest.mark.parametrize(
    "name",
    [
        "a.wav",
        "2024-05-17.wav",
        "05-06-2024_2030.wav",
        "240517_2030.wav",
        "20230101_2024-05-17.wav",
        "20241317_203000.wav",
        "20230101_120000_20240517_203000.wav",
    ],
)
def test_names_without_a_sure_time(name):
    assert time_in_name(name) is None
    assert Clock([name]).start_of(name) is None
    with pytest.raises(NnliteError, match="start="):
        Clock([name], per="day")


def test_start_as_people_type_it():
    for text in ("2024-05-17 20:30", "2024-05-17T20:30:00", "2024/05/17 8:30 pm"):
        assert parse_time(text) == MOMENT
    assert parse_time("2024-05-17") == datetime(2024, 5, 17)
    assert abs((parse_time("now") - datetime.now()).total_seconds()) < 60
    assert stamp(MOMENT, 59.6) == "2024-05-17 20:31:00"
    for text in ("01/02/2024 08:00", "08:30", "2024-02-30 08:00", "2024-05-17 8", ""):
        with pytest.raises(NnliteError, match="year first"):
            parse_time(text)


def test_seconds_are_shared_and_events_count_once():
    names = ["20240518_013000.wav", "20240517_233000.wav"]
    clock = Clock(names, per="hour")
    clock.add(names[0], 1800, [])
    clock.add(names[1], 3600, [(0, 60, "a"), (1700, 2000, "a"), (2000, 2000, "b")])
    assert [(p.name, p.recorded, p.seconds["a"], p.events.total()) for p in clock.periods()] == [
        ("2024-05-17 23:00", 1800, 160, 2),
        ("2024-05-18 00:00", 1800, 200, 1),
        ("2024-05-18 01:00", 1800, 0, 0),
    ]


@given(st.lists(st.floats(0.01, 200_000), min_size=1, max_size=4), st.sampled_from(["hour", "day"]))
def test_files_follow_the_start_and_totals_add_up(lengths, per):
    clock = Clock(map(str, range(len(lengths))), MOMENT, per)
    for i, seconds in enumerate(lengths):
        offset = (clock.start_of(str(i)) - MOMENT).total_seconds()
        assert offset == pytest.approx(sum(lengths[:i]), abs=1e-4)
        clock.add(str(i), seconds, [(0, seconds, "on")])
    assert sum(p.seconds["on"] for p in clock.periods()) == pytest.approx(sum(lengths))
    assert max(p.recorded for p in clock.periods()) < {"hour": 3600, "day": 86400}[per] + 1e-4


def test_a_missing_file_never_shifts_the_later_ones():
    clock = Clock(["a", "b", "c"], MOMENT, "day")
    clock.add("a", 10, [])
    with pytest.raises(NnliteError, match="b: it could not be read"):
        clock.add("c", 10, [])


def test_overlapping_recordings_are_named(capsys):
    names = ["a_20240517_0800.wav", "b_20240517_0800.wav"]
    clock = Clock(names, per="day")
    for name in names:
        clock.add(name, 60, [])
    assert [(p.name, p.recorded) for p in clock.periods()] == [("2024-05-17", 120)]
    assert "overlap" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("Z", 0),
        (" UTC", 0),
        ("+0200", 2),
        ("+02", 2),
        ("+05:30", 5.5),
        ("-0400", -4),
        ("UTC+2", 2),
        ("-05-00", -5),
        ("_+0200", 2),
    ],
)
def test_offsets_in_names_and_in_the_start(text, hours):
    for moment in (
        time_in_name(f"20240517_203000{text}.wav"),
        parse_time(f"2024-05-17 20:30{text}"),
    ):
        assert (moment.replace(tzinfo=None), moment.utcoffset()) == (MOMENT, timedelta(hours=hours))


def totals(names, seconds, **options):
    clock = Clock(names, **options)
    for name in clock.order:
        clock.add(name, seconds, [])
    return [(period.name, period.recorded) for period in clock.periods()]


def test_the_hour_that_comes_twice_gives_two_rows(capsys):
    names = ["20241027T023000+0100.wav", "20241027T023000+0200.wav"]
    twice = [("2024-10-27 02:00+02:00", 8), ("2024-10-27 02:00+01:00", 8)]
    assert totals(names, 8, per="hour") == twice
    assert totals(names, 8, per="day") == [("2024-10-27", 16)]
    in_utc = ["20241027T003000Z.wav", "20241027T013000Z.wav"]
    assert totals(in_utc, 8, per="hour", timezone="Europe/Berlin") == twice
    assert not capsys.readouterr().err


def test_a_time_zone_gives_its_days_their_true_length():
    days = totals(["a", "b"], 24 * 3600, start="2024-10-27", per="day", timezone="Europe/Berlin")
    assert days == [("2024-10-27", 25 * 3600), ("2024-10-28", 23 * 3600)]
    began = Clock(["a"], "2024-03-31 01:59", timezone="Europe/Berlin").start_of("a")
    assert stamp(later(began, 60)) == "2024-03-31 03:00:00+02:00"
    with pytest.raises(NnliteError, match="no time zone 'Berlin'"):
        Clock([], timezone="Berlin")


def test_names_with_and_without_an_offset_need_a_zone():
    names = ["20240517_083000.wav", "20240517_083000Z.wav"]
    with pytest.raises(NnliteError, match="timezone="):
        Clock(names, per="day")
    assert not Clock(names).known
    assert totals(names, 8, per="day", timezone="+02:00") == [("2024-05-17", 16)]


def test_numbered_files_follow_the_start_as_a_person_counts_them(tmp_path):
    paths = [tmp_path / f"part{number}.wav" for number in range(1, 13)]
    for path in paths:
        path.touch()
    assert find_files(tmp_path, [".wav"], "audio") == paths
    assert Clock(sorted(paths), MOMENT).order == paths  # as a shell gives them
    assert Clock(paths[::-1], MOMENT).order == paths[::-1]
