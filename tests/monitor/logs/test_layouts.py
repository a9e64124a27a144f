"""One log, as many tools and people save it."""

import gzip
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchwatch.config import parse_config
from benchwatch.logs.draft import Request, draft_config
from benchwatch_adapters.logs import text
from benchwatch_adapters.logs.errors import LogWarning
from benchwatch_bn.errors import InputError
from tests.support.logs import BENCH, read_whole, saved

HEADER = "time,oil pressure,speed,label\n"
ROWS = "10,4.25,1500.5,healthy\n11,-4.5,1501,healthy\n12,0.125,999,leak\n"
CLEAN = HEADER + ROWS
SENSORS = {"oil_pressure": [4.25, -4.5, 0.125], "speed": [1500.5, 1501, 999]}
LABELS = [(10, 11, {}), (12, 12, {"label": "leak"})]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
CELLS = [row.split(",") for row in ROWS.splitlines()]
NAMES = ["oil_pressure", "speed", "label"]
LONG = [f"{row[0]},{name},{row[at]}\n" for row in CELLS for at, name in enumerate(NAMES, 1)]
JSON = "".join(
    f'{{"time": {t}, "oil": {{"pressure": {p}}}, "speed": "{s}", "label": "{label}"}}\n'
    for t, p, s, label in CELLS
)

SAME = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": "# " + CLEAN.replace(" ", "_").replace(",", "   "),
    "numpy header": "# " + CLEAN,
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1500", "1.500").replace("1501", "1.501"),
    "thousands spaces": GERMAN.replace("150", "1\xa050"),
    "thousands commas": CLEAN.replace("1500.5", '"1,500.5"').replace("1501", '"1,501"'),
    "quoted decimal commas": re.sub(r"[^;\n]+", r'"\g<0>"', GERMAN).replace(";", ","),
    "typographic minus": CLEAN.replace("-", "−"),
    "padded": CLEAN.replace(",", " , "),
    "quoted after spaces": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN).replace(",", ", "),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Run 7, cell 3\n\n" + CLEAN,
    "padded details": "Operator,Kim,,\nRate,100,,\nDate,2024-01-15,,\n,,,\n" + CLEAN,
    "details as a table": "Bore,Stroke,Cylinders,Fuel\n81,90,4,diesel\n\n" + CLEAN,
    "home assistant": "last_changed,entity_id,state\n" + "".join(LONG),
    "group names": ",Oil,Shaft,\n" + CLEAN,
    "units row": HEADER + "s,bar,1/min,\n" + ROWS,
    "units and processing": '"TOA5","CR1000"\n' + HEADER + "s,bar,rpm,\n,Avg,Smp,Smp\n" + ROWS,
    "units in names": "Time [s],Oil-Pressure (bar),SPEED (rpm),Label\n" + ROWS,
    "camel case": "Time,OilPressure,Speed,Label\n" + ROWS,
    "windows-1252 unit": CLEAN.replace("speed", "speed (°/s)").encode("cp1252"),
    "labview": (
        "LabVIEW Measurement\t\nSeparator\tTab\nDate\t2024/01/15\n***End_of_Header***\t\n\n"
        "Channels\t2\t\t\nSamples\t3\t3\t\nY_Unit_Label\tbar\trpm\t\nX0\t0.0\t0.0\t\n"
        "***End_of_Header***\t\t\t\n" + CLEAN.replace("time", "X_Value").replace(",", "\t")
    ),
    "index": "," + HEADER + "".join(f"{at},{row}\n" for at, row in enumerate(ROWS.split())),
    "rows end in a separator": HEADER + ROWS.replace("\n", ",\n"),
    "header ends in a separator": HEADER.replace("\n", ",\n") + ROWS,
    "blank and comment rows": CLEAN.replace("11,", "\n,,,\n  \n# valve opened\n11,"),
    "joined logs": CLEAN.replace("12,0", "\ufeff" + HEADER + "12,0"),
    "notes": CLEAN.replace("label", "label,note").replace("leak", 'leak,"a,\n""b"""'),
    "newest first": HEADER + "\n".join(reversed(ROWS.split())),
    "row per reading": "time,sensor,value\n" + "".join(LONG),
    "by sensor": "Time,Tag,Value\n" + "".join(LONG[0::3] + LONG[1::3] + LONG[2::3]),
    "influx": "#datatype,string,long,string,double\n,result,_time,_field,_value\n"
    + "".join(f",,{row}" for row in LONG),
    "json lines": JSON,
    "json lines in gzip": gzip.compress(JSON.encode()),
}


@pytest.mark.parametrize("kind", SAME)
def test_gives_the_clean_result(tmp_path, kind):
    assert read_whole(saved(tmp_path, SAME[kind])) == ([10, 11, 12], SENSORS, LABELS)


REFUSED = {
    "is empty": "\n\n",
    "has no rows of data": HEADER,
    "line 3, column 'oil pressure': 'ERR' is not a number": CLEAN.replace("-4.5", "ERR"),
    "line 2, column 'oil pressure': 'E1'": CLEAN.replace("4.25,1500.5", "E1,E2"),
    "line 3: 2 cells where the header has 4": CLEAN.replace("-4.5,1501,", ""),
    "line 3, column 'speed': 'healthy'": CLEAN.replace("-4.5,", ""),
    "line 3: a cell has no heading": CLEAN.replace("1501", "1,501"),
    "line 5, column 'time': 'Total'": CLEAN + "Total,0,4000,\n",
    "2 columns of one name": CLEAN.replace("label", "speed"),
    "thousands mark": "time;oil pressure;speed\n1;4;1.500\n2;5;999\n",
    "'4,200' may hold": 'time,oil pressure,speed\n1,"4,200",7\n2,"4,100",7\n',
    "line 3: a quote": CLEAN.replace("-4.5", '"-4.5'),
    "is in psi, but the sensor oil_pressure expects bar": CLEAN.replace("sure", "sure (psi)"),
    "no column for any sensor": "time,a,b\n1,2,3\n2,3,4\n",
    "is cut short": gzip.compress(CLEAN.encode())[:-12],
    "utf-16": CLEAN.encode("utf-16"),
    "workbook": b"PK\x03\x04....",
    "one JSON array": '[{"time": 1}]',
    "line 2: not one JSON object": JSON.replace('"time": 11', "time: 11"),
    "a key stands twice": JSON.replace('"speed"', '"time"'),
    "nested over": '{"a":' * 50 + "1" + "}" * 50 + "\n",
    "line of over": HEADER + "1" * 4_000_000,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_names_the_cause(tmp_path, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read_whole(saved(tmp_path, REFUSED[cause]))


def test_options_settle_what_the_file_cannot(tmp_path):
    path = saved(tmp_path, "time;oil pressure;speed\n1;ERR;1.500\n2;5;999\n".encode("utf-16"))
    options = 'encoding = "utf-16"\nmissing = ["err"]\ndecimal = '
    assert read_whole(path, options + '","').sensors["speed"] == [1500, 999]
    assert read_whole(path, options + '"."').sensors["speed"] == [1.5, 999]
    assert read_whole(saved(tmp_path, CLEAN), 'decimal = ","').sensors == SENSORS


@pytest.mark.parametrize("torn", [CLEAN + "13,4.", CLEAN + "\0" * 50, JSON + '{"time": 13, "sp'])
def test_a_torn_last_line_is_left_out_with_a_warning(tmp_path, torn):
    with pytest.warns(LogWarning, match="cut short"):
        assert read_whole(saved(tmp_path, torn)).sensors == SENSORS


def test_a_cut_within_the_last_cell_is_not_read_as_a_smaller_number(tmp_path):
    text = "time,oil pressure,speed\n" + "\n".join(f"{n},4.2,{1500 + n}" for n in range(30))
    assert read_whole(saved(tmp_path, text)).sensors["speed"][-1] == 1529
    with pytest.warns(LogWarning, match="cut short"):
        assert read_whole(saved(tmp_path, text[:-1])).sensors["speed"][-1] == 1528


MARK = "MARK 001 - Manual - Sat Jan 02 10:00:00 CET 2027"


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize(
    "note", [MARK, MARK + "~~~", '"' + MARK + '"', "Restart", "oil on~then off"]
)
@pytest.mark.parametrize("before", ["11,", "12,"])
def test_a_note_between_the_rows_is_skipped_with_a_warning(tmp_path, separator, note, before):
    log = (HEADER.replace(" ", "_") + ROWS).replace(before, f"{note.replace('~', ',')}\n{before}")
    with pytest.warns(
        LogWarning, match=f"skipped the note .* on line {int(before[1]) + 2}"
    ) as said:
        whole = read_whole(saved(tmp_path, log.replace(",", separator)))
    assert (whole, len(said)) == (([10, 11, 12], SENSORS, LABELS), 1)


def test_columns_without_names_are_said_to_be_numbered(tmp_path):
    config = 'bench = "b"\nlog.time_column = "column_1"\n[sensors.column_3]'
    with pytest.warns(LogWarning, match="no row that names the columns"):
        whole = read_whole(saved(tmp_path, "Logger 2.1\n" + ROWS), config=config)
    assert whole.sensors == {"column_3": SENSORS["speed"]}


def test_an_absent_sensor_is_named_and_never_filled_in(tmp_path):
    with pytest.warns(LogWarning, match="no column for speed.*did you mean 'sped'"):
        assert read_whole(saved(tmp_path, CLEAN.replace("speed", "sped"))).sensors["speed"] == []


def test_empty_cells_are_no_samples_and_bad_ones_are_nan(tmp_path):
    rows = "".join(
        f"{at},1,{c}\n" for at, c in enumerate(["", "N/A", "#DIV/0!", "-9999", "inf", 7])
    )
    config = BENCH.replace("speed]", "speed]\nsentinels = [-9999]\nscale = 2\noffset = 1")
    speeds = read_whole(saved(tmp_path, "time,oil_pressure,speed\n" + rows), config=config)
    np.testing.assert_array_equal(speeds.sensors["speed"], [np.nan] * 4 + [15])


def test_a_reading_of_bad_quality_is_missing(tmp_path):
    log = "time,tag,value,quality\n1,speed,5,Good\n2,speed,0,Bad\n2,oil_pressure,3,Good\n"
    np.testing.assert_array_equal(read_whole(saved(tmp_path, log)).sensors["speed"], [5, np.nan])


def test_one_column_of_decimal_commas_is_not_two(tmp_path):
    config = 'bench = "b"\nlog.time_column = ""\n[sensors.p]'
    assert read_whole(saved(tmp_path, "p\n4,5\n4,25\n"), config=config).sensors == {
        "p": [4.5, 4.25]
    }


def test_states_are_read_by_name_or_number(tmp_path):
    config = 'bench = "b"\n[sensors.valve]\nstates = ["shut", "open"]'
    log = "time,valve\n1,OPEN\n2,0\n3,true\n4,shut\n"
    assert read_whole(saved(tmp_path, log), config=config).sensors == {"valve": [1, 0, 1, 0]}
    with pytest.raises(InputError, match="line 6, column 'valve'"):
        read_whole(saved(tmp_path, log + "5,7\n"), config=config)


def test_sensors_that_share_a_field_do_not_share_a_column(tmp_path):
    config = 'bench = "b"\n' + "".join(f'[sensors.{n}]\ntopic = "{n}"\nfield = "p"\n' for n in "ab")
    with pytest.raises(InputError, match="could be a or b"):
        read_whole(saved(tmp_path, "time,p\n1,2\n2,3\n"), config=config)


@given(
    values=st.lists(st.floats(-1e12, 1e12), min_size=3, max_size=30),
    separator=st.sampled_from(",;\t"),
    comma=st.booleans(),
    block=st.integers(150, 400),
    data=st.data(),
)
def test_any_numbers_in_any_blocks(tmp_path_factory, values, separator, comma, block, data):
    rows = [f"{at}{separator}0.25{separator}{value!r}\n" for at, value in enumerate(values)]
    rows = data.draw(st.sampled_from([rows, rows[::-1], rows[2:] + rows[:2]]))
    log = separator.join(["time", "oil_pressure", "speed\n"]) + "".join(rows)
    log = log.replace(".", ",") if comma and separator != "," else log
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "BLOCK_CHARS", block)
        assert read_whole(saved(tmp_path_factory.getbasetemp(), log)).sensors["speed"] == values


_SEEDS = [log if isinstance(log, bytes) else log.encode() for log in SAME.values()]
_SEEDS.append(CLEAN.replace("\n1", "\n15/01/2024 9:00:1").encode())
_SCRAPS = st.binary(max_size=3) | st.sampled_from(
    [
        scrap.encode()
        for scrap in [*'\n",;:-.[{ #/٣', "1e999", "nan", "9" * 30, "time", "2024-01-15"]
    ]
)


@pytest.mark.filterwarnings("ignore::benchwatch_adapters.logs.errors.LogWarning")
@settings(max_examples=150)
@given(
    log=st.sampled_from(_SEEDS),
    edits=st.lists(st.tuples(st.integers(0, 300), st.integers(0, 9), _SCRAPS), max_size=4),
)
def test_damage_is_read_or_refused_but_never_a_crash(tmp_path_factory, log, edits):
    for place, cut, scrap in edits:
        place %= len(log) + 1
        log = log[:place] + scrap + log[place + cut :]
    path = saved(tmp_path_factory.getbasetemp(), log)
    with suppress(InputError):
        read_whole(path)
    try:
        draft = draft_config(Request(path, "b", step=1))
    except InputError:
        return
    assert parse_config(draft).sensors
