import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwatch_adapters.logs import text
from benchwatch_adapters.logs.errors import LogWarning
from benchwatch_bn.errors import InputError
from tests.support.logs import read_whole, saved

START = 1705323600  # 2024-01-15 13:00:00 UTC
BERLIN = 'time_zone = "Europe/Berlin"'
SUMMER_ENDS = 1729990800  # 03:00 becomes 02:00 in Berlin


def read(folder, stamps, options="", heading="time"):
    rows = "".join(f"{stamp};0.5;{at}\n" for at, stamp in enumerate(stamps))
    return read_whole(saved(folder, f"{heading};oil_pressure;speed\n{rows}"), options)


def in_berlin(times):
    return [f"{datetime.fromtimestamp(time, ZoneInfo('Europe/Berlin')):%F %T}" for time in times]


PATTERNS = [
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%dT%H:%M:%S.%fZ",
    "%Y-%m-%dT%H:%M:%S%z",
    "%Y-%m-%d %H:%M:%S,%f",
    "%Y-%m-%d %H:%M:%S UTC",
    "%Y/%m/%d %H:%M:%S",
    "%d/%m/%Y %H:%M:%S",
    "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%Y %H:%M:%S",
    "%d.%m.%y %H:%M:%S",
    "%d-%b-%Y %H:%M:%S.000",
    "%d %B %Y %H:%M:%S",
    "%b %d, %Y %I:%M:%S %p",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%Y%m%d_%H%M%S",
    "%Y%m%d%H%M%S",
    "%Y-%m-%d_%H-%M-%S",
]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_date_spellings(tmp_path, pattern):
    times = [START, START + 1, START + 40_000]
    stamps = [datetime.fromtimestamp(time, UTC).strftime(pattern) for time in times]
    assert read(tmp_path, stamps).times == times


@given(st.sampled_from(PATTERNS), st.integers(10**8, 3 * 10**9))
def test_a_date_is_right_or_called_ambiguous(tmp_path_factory, pattern, time):
    moment = datetime.fromtimestamp(time, UTC)
    folder, stamps = tmp_path_factory.getbasetemp(), [moment.strftime(pattern)]
    if re.match("%[dm]/", pattern) and moment.month != moment.day <= 12:
        with pytest.raises(InputError, match="more than one date"):
            read(folder, stamps)
    else:
        assert read(folder, stamps).times == [time]


@pytest.mark.parametrize(
    ("heading", "stamps", "options", "times"),
    [
        ("timestamp", [START * 1000, START * 1000 + 500], "", [START, START + 0.5]),
        ("ts", [START * 10**9, (START + 1) * 10**9], "", [START, START + 1]),
        ("Time (ms)", [0, 250], "", [0, 0.25]),
        ("time_min", ["0", "0,5"], "", [0, 30]),
        ("stamp", [START, START + 1], "", [START, START + 1]),
        ("Time of day", ["9:00:00", "9:00:01"], "", [32400, 32401]),
        ("t", [0, 0.5, 1], "", [0, 0.5, 1]),
        ("time", [0, 250], 'time_unit = "ms"', [0, 0.25]),
        ("time", [45306.5416666667, 45306.5416782407], "", [START, START + 1]),
        ("time", [45306.5, 45306.6], "", [45306.5, 45306.6]),
        ("time", ["23:59:59", "00:00:00.5"], "", [86399, 86400.5]),
        ("time", ["59:59.5", "00:00.5"], "", [3599.5, 3600.5]),
        ("time", ["0 days 00:00:01", "1 days 00:00:00"], "", [1, 86400]),
        ("time", ["09:30", "09:31"], 'time_format = "%H:%M"', [34200, 34260]),
        ("time", ["2024 015 13h00"], 'time_format = "%Y %j %Hh%M"', [START]),
        ("Date;Time", ["15.01.2024;13:00:00", "15.01.2024;13:00:01"], "", [START, START + 1]),
        ("Aufgenommen", ["2024-01-15 14:00:00"], BERLIN, [START]),
        ("time", ["2024-01-15T15:00:00+02:00", "2024-01-15T08:00:01-0500"], "", [START, START + 1]),
        ("time", ["01/02/2024 00:00"], 'date_order = "dmy"', [1706745600]),
        ("time", ["01/02/2024 00:00"], 'date_order = "mdy"', [1704153600]),
        ("when", [3, 4], 'time_column = "When"', [3, 4]),
        ("time", ["junk", "junk"], 'time_column = ""', [0, 1]),
    ],
)
def test_kinds_of_clock(tmp_path, heading, stamps, options, times):
    assert read(tmp_path, stamps, options, heading).times == times


@pytest.mark.parametrize(
    ("stamps", "options", "cause"),
    [
        (["01/02/2024 09:00:00"], "", "line 2.*more than one date.*dmy or mdy"),
        (["13/01/2024 09:00", "01/13/2024 09:00"], "", "line 3.*not a time"),
        (["2024-02-28 09:00:00", "2024-02-30 09:00:00"], "", "line 3.*not a time"),
        (["2024-01-15 09:00:00 CET"], "", "not a time"),
        (["2024-01-15 09:00:00", "2024-01-15 09:00:01Z"], "", "with and without an offset"),
        (["09:30", "09:31"], "", "time_format"),
        (["15/01/2024 09:00"] * 3 + ["15/01/2024 09:01"] * 3, "", "has no seconds"),
        ([START, START + 1, START + 2, START * 1000], "", "line 5.*between 1970"),
        ([0, 17_905_500, 30_515_300], "", "days apart"),
        ([0, 1, 2, 3, 4, 0, 1, 2, 3], "", "line 7 cover the same time as those from line 2"),
        (in_berlin(range(SUMMER_ENDS - 5, SUMMER_ENDS + 5)), "", "line 7.*summer time"),
        (["2024-03-31 02:30:00"], BERLIN, "does not exist"),
        (["2024-10-27 02:30:00", "2024-10-27 02:30:01"], BERLIN, "occurs twice"),
    ],
)
def test_a_doubtful_clock_is_refused(tmp_path, stamps, options, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, stamps, options)


@pytest.mark.parametrize("span", [(-7200, 7200), (-600, 600), (600, 7200), (-7200, -600)])
@pytest.mark.parametrize("direction", [1, -1])
def test_the_repeated_hour_is_told_apart_by_the_order_of_rows(tmp_path, span, direction):
    times = list(range(SUMMER_ENDS + span[0], SUMMER_ENDS + span[1], 120))
    whole = read(tmp_path, in_berlin(times[::direction]), BERLIN)
    assert whole.times == times
    assert whole.sensors["speed"] == list(range(len(times)))[::direction]


def test_a_late_row_settles_the_order_of_day_and_month(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARS", 200)
    stamps = [f"{day:02}/02/2024 00:00" for day in range(1, 14)]
    assert read(tmp_path, stamps).times == [1706745600 + 86400 * day for day in range(13)]


@pytest.mark.parametrize("rows", [5, 30, 2000])
def test_shuffled_rows_are_sorted(tmp_path, rows):
    order = np.random.default_rng(rows).permutation(rows)
    assert read(tmp_path, order).sensors["speed"] == np.argsort(order).tolist()


def test_a_temperature_is_no_clock(tmp_path):
    with pytest.warns(LogWarning, match="no time column; its rows are taken to be 1 s apart"):
        assert read(tmp_path, [80, 81, 80.5], heading="t").times == [0, 1, 2]
