import gzip
import sys
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from benchwatch.logs.draft import Request, draft_config
from benchwatch_adapters.logs import table
from benchwatch_adapters.logs.errors import LogWarning
from benchwatch_bn.errors import InputError
from tests.support.logs import read_whole, saved
from tests.support.needs import public_data

START = datetime(2024, 1, 15, 13, tzinfo=UTC)
FAST, SLOW = np.arange(400.0), np.arange(100.0) * 3


def write_parquet(path):
    times = pl.Series(START.timestamp() * 1e3 + FAST * 250).cast(pl.Int64)
    slow = [SLOW[at // 4] if at % 4 == 0 else None for at in range(400)]
    oil = [{"pressure": value} for value in slow]
    columns = {"at": times.cast(pl.Datetime("ms", "Asia/Tokyo")), "oil": oil, "speed": FAST}
    pl.DataFrame(columns).write_parquet(path, row_group_size=64)


def write_tdms(path):
    nptdms = pytest.importorskip("nptdms")
    start = np.datetime64(START.replace(tzinfo=None), "us")
    with nptdms.TdmsWriter(path) as writer:
        for name, values, step in (("Speed", FAST, 0.25), ("Oil Pressure", SLOW, 1.0)):
            wave = {"wf_start_time": start, "wf_increment": step}
            for half in np.split(values, 2):
                writer.write_segment([nptdms.ChannelObject("Run", name, half, wave)])


def write_mdf(path):
    asammdf = pytest.importorskip("asammdf")
    with asammdf.MDF(version="4.10") as file:
        file.header.start_time = START
        file.append([asammdf.Signal(FAST, FAST / 4, name="Speed")])
        raw, conversion = np.arange(100, dtype=np.int16), {"a": 3.0, "b": 0.0}
        file.append([asammdf.Signal(raw, SLOW / 3, "bar", "Oil_Pressure", conversion)])
        file.save(path.with_suffix(".mf4")).rename(path)


@pytest.fixture(params=[write_parquet, write_tdms, write_mdf])
def log(request, tmp_path):
    request.param(tmp_path / "log [1]")
    return tmp_path / "log [1]"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_channels_at_two_rates_are_read_whole_in_chunks(log, pack, monkeypatch):
    monkeypatch.setattr(table, "CHUNK_CELLS", 1)
    whole = read_whole(saved(log.parent, pack(log.read_bytes())))
    assert whole.times == (START.timestamp() + FAST / 4).tolist()
    assert whole.sensors == {"oil_pressure": SLOW.tolist(), "speed": FAST.tolist()}


@pytest.mark.filterwarnings("error::benchwatch_adapters.logs.errors.LogWarning")
def test_a_cut_file_is_never_taken_as_whole(log):
    with pytest.raises((InputError, LogWarning), match=r"damaged|cut short"):
        read_whole(saved(log.parent, log.read_bytes()[:-300]))


@pytest.mark.parametrize(
    ("magic", "module", "extra"), [(b"TDSm", "nptdms", "tdms"), (b"MDF     ", "asammdf", "mdf")]
)
def test_a_missing_reader_names_its_install_command(tmp_path, monkeypatch, magic, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'benchwatch\[{extra}\]'"):
        read_whole(saved(tmp_path, magic))


def test_an_unfinished_mdf_is_read_and_left_as_it_is(tmp_path):
    write_mdf(path := tmp_path / "log")
    data = bytearray(path.read_bytes())
    data[:8], data[60] = b"UnFinMF ", 4  # the length of the last data block is not yet written
    assert read_whole(saved(tmp_path, bytes(data), "log")).sensors["speed"] == FAST.tolist()
    assert path.read_bytes() == data


def test_invalid_mdf_samples_are_missing(tmp_path):
    asammdf = pytest.importorskip("asammdf")
    times, invalid = np.arange(3.0), np.array([False, True, False])
    with asammdf.MDF(version="4.10") as file:
        file.append([asammdf.Signal(times + 5, times, name="speed", invalidation_bits=invalid)])
        path = file.save(tmp_path / "log.mf4")
    whole = read_whole(path, config='bench = "b"\n[sensors.speed]')
    np.testing.assert_array_equal(whole.sensors["speed"], [5, np.nan, 7])


@pytest.mark.filterwarnings("ignore::benchwatch_adapters.logs.errors.LogWarning")
@pytest.mark.parametrize(
    ("name", "step", "sensors", "rows", "seconds"),
    [
        ("bench_logs/accelerometer.mf4", None, 8, 563, 10.0013),
        ("bench_logs/raw1.tdms", None, 7, 2000, 0.04),
        ("bench_logs/raw_timestamps.tdms", None, 1, 128, 0.127),
        ("bench_logs/obd_etios_idle.csv", 1, 23, 733, 732),
        ("bench_logs/obd_etios_live.csv", 1, 23, 1151, 1150),
        ("skab/raw/valve1_0.csv", None, 10, 1147, 1199),
        ("skab/raw/other_7.csv", None, 10, 1090, 1141),
    ],
)
def test_public_logs(name, step, sensors, rows, seconds):
    path = public_data(name)
    whole = read_whole(path, config=draft_config(Request(path, "b", step=step)))
    assert [len(values) for values in whole.sensors.values()] == [rows] * sensors
    assert whole.times[-1] - whole.times[0] == pytest.approx(seconds, abs=1e-4)
