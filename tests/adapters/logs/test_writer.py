import csv

import numpy as np
import pytest

from benchwatch_adapters.logs.writer import writing_log
from benchwatch_bn.errors import InputError
from tests.support.logs import read_whole


@pytest.mark.parametrize("name", ["log.csv", "log.TSV", "log.csv.gz"])
def test_what_is_written_reads_back_exactly(tmp_path, name):
    values = np.random.default_rng(0).normal(size=50) * 10.0 ** np.arange(-25, 25)
    times = 1.7e9 + np.arange(50) / 7
    with writing_log(tmp_path / name, ["time", "-speed", "oil_pressure", "label"]) as log:
        for rows in np.split(np.arange(50), 2):
            log.write([times[rows], values[rows], np.where(rows, np.nan, 1), ["leak"] * 25])
    sensors = {"oil_pressure": [1], "speed": values.tolist()}
    labels = [(times[0], times[-1], {"label": "leak"})]
    assert read_whole(tmp_path / name) == (times.tolist(), sensors, labels)


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    with writing_log(tmp_path / "log.csv", ["=A1"]) as log:
        log.write([["@SUM(1)", "-2+3", "-2.5", 'a,"b"\nc']])
    with (tmp_path / "log.csv").open(newline="") as file:
        cells = [cell for (cell,) in csv.reader(file)]
    assert cells == ["'=A1", "'@SUM(1)", "'-2+3", "-2.5", 'a,"b"\nc']


def test_a_failure_leaves_the_old_log(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("old")
    with pytest.raises(KeyError), writing_log(path, ["time"]):
        raise KeyError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_csv_is_never_written_under_another_format_s_name(tmp_path):
    with pytest.raises(InputError, match=r"\.csv"), writing_log(tmp_path / "a.parquet", ["time"]):
        pass
