import pytest

from benchwatch.config.values import HEALTH_WORDS
from benchwatch_adapters.logs import text
from benchwatch_adapters.logs.errors import LogWarning
from benchwatch_bn.errors import InputError
from tests.support.logs import BENCH, read_whole, saved

LEAK = {"label": "leak"}
TWO_FAULTS = """
bench = "b"
[sensors.speed]
[faults.blocked]
[faults.leak]
states = ["healthy", "weak", "severe"]
"""
BLOCKED, SEVERE = {"blocked": "present"}, {"leak": "severe"}


def labelled(folder, labels, times=None, heading="label", **keys):
    rows = zip(times or range(len(labels)), labels, strict=True)
    log = f"time,oil_pressure,speed,{heading}\n" + "".join(f"{t},1,2,{x}\n" for t, x in rows)
    return read_whole(saved(folder, log), **keys).labels


def test_labels_as_people_write_them(tmp_path):
    labels = ["Healthy", " OK", "normal.", "0", "0.0", "FALSE", "No fault", "LEAK", "1.0", "true"]
    assert labelled(tmp_path, labels) == [(0, 6, {}), (7, 9, LEAK)]


def test_an_unknown_state_is_passed_on_as_a_valid_name(tmp_path):
    ranges = labelled(tmp_path, ["Öl Verlust", "утечка", "засор", "-1", "p+", "p-"])
    names = [states["label"] for _, _, states in ranges]
    assert names[0] == "ol_verlust"
    assert len(set(names)) == 6
    assert all(name.isascii() and " " not in name for name in names)


def test_unlabelled_rows_and_gaps_end_a_range(tmp_path):
    ranges = labelled(tmp_path, ["ok", "", "N/A", "ok", "ok", "ok"], [0, 1, 2, 3, 33, 64])
    assert ranges == [(0, 0, {}), (3, 33, {}), (64, 64, {})]


def test_ranges_run_on_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARS", 100)
    assert labelled(tmp_path, ["ok"] * 40 + ["leak"] * 40) == [(0, 39, {}), (40, 79, LEAK)]


def test_a_chosen_healthy_label_replaces_the_usual_ones(tmp_path):
    ranges = labelled(tmp_path, ["1", "0"], log='healthy = ["1"]')
    assert ranges == [(0, 0, {}), (1, 1, {"label": "0"})]


@pytest.mark.parametrize("label", ["helthy", "healthy (warm)", "ok?2"])
def test_what_may_be_health_is_never_learnt_as_a_fault(tmp_path, label):
    with pytest.raises(InputError, match=r"line 3.*may mean healthy"):
        labelled(tmp_path, ["ok", label])


def test_a_row_is_healthy_only_if_every_column_says_so(tmp_path):
    ranges = labelled(
        tmp_path, ["0,0", "0,", "1,", "1,2"], heading="blocked,leak", config=TWO_FAULTS
    )
    assert ranges == [(0, 0, {}), (2, 2, BLOCKED), (3, 3, BLOCKED | SEVERE)]


def test_one_column_may_name_the_faults(tmp_path):
    ranges = labelled(
        tmp_path, ["ok", "Blocked", "severe", "blocked+leak=severe"], config=TWO_FAULTS
    )
    assert [states for _, _, states in ranges] == [{}, BLOCKED, SEVERE, BLOCKED | SEVERE]


@pytest.mark.parametrize("keys", ["", 'label_column = "label"', 'states = ["healthy", "a", "b"]'])
def test_another_fault_never_becomes_a_state_of_the_only_one(tmp_path, keys):
    config = f'bench = "b"\n[sensors.speed]\n[faults.clog]\n{keys}'
    ranges = labelled(tmp_path, ["ok", "2nd stage", "leak=severe", "1"], config=config)
    assert [states for _, _, states in ranges[:3]] == [{}, {"2nd_stage": "present"}, SEVERE]
    assert list(ranges[3].states) == ["clog"]


@pytest.mark.parametrize(
    ("heading", "label", "complaint"),
    [
        ("blocked", "overheat", "no state of blocked"),
        ("blocked", "2", "no state of blocked"),
        ("leak", "blocked", "no state of leak"),
        ("label", "blokced", "did you mean 'blocked'"),
        ("label", "2", "names no fault"),
    ],
)
def test_a_label_that_could_be_a_slip_is_refused(tmp_path, heading, label, complaint):
    with pytest.raises(InputError, match=complaint):
        labelled(tmp_path, ["ok", label], heading=heading, config=TWO_FAULTS)


def test_without_any_fault_in_the_config_labels_still_count(tmp_path):
    config = 'bench = "b"\n[sensors.speed]'
    ranges = labelled(tmp_path, ["ok", "overheat"], config=config)
    assert ranges == [(0, 0, {}), (1, 1, {"overheat": "present"})]
    assert labelled(tmp_path, ["idle", "full load"], config=config) == []


def test_a_graded_fault_that_the_config_lacks_keeps_its_grades(tmp_path):
    with pytest.warns(LogWarning, match="'wear' labels a fault that the config lacks"):
        ranges = labelled(
            tmp_path, ["0,healthy", "0,mild"], heading="blocked,wear", config=TWO_FAULTS
        )
    assert ranges == [(0, 0, {}), (1, 1, {"wear": "mild"})]


def test_names_of_runs_beside_the_labels_are_no_fault(tmp_path):
    cells = ["0,healthy", "1,orifice_4mm", "1,orifice_6mm", "0,healthy_2"]
    ranges = labelled(tmp_path, cells, heading="blocked,run", config=TWO_FAULTS)
    assert ranges == [(0, 0, {}), (1, 2, {"blocked": "present"}), (3, 3, {})]


def test_an_old_log_may_use_the_old_names(tmp_path):
    config = TWO_FAULTS + 'renamed_from = "drip"\nrenamed_states = { bad = "severe" }'
    for heading, label in (("drip", "bad"), ("label", "drip=bad"), ("label", "bad")):
        assert labelled(tmp_path, [label], heading=heading, config=config) == [(0, 0, SEVERE)]


def test_a_label_sent_on_change_holds(tmp_path):
    log = "time,sensor,value\n0,blocked,0\n0,speed,1\n1,speed,1\n2,blocked,1\n3,speed,1\n"
    assert read_whole(saved(tmp_path, log), config=TWO_FAULTS).labels == [
        (0, 1, {}),
        (2, 3, BLOCKED),
    ]


def from_file(folder, ranges, stamp="{}", config=TWO_FAULTS, log=""):
    rows = "".join(f"{stamp.format(second)},1,2,junk\n" for second in range(10))
    path = saved(folder, "time,oil_pressure,speed,label\n" + rows)
    return read_whole(path, log, config, saved(folder, ranges, "labels.csv")).labels


@pytest.mark.parametrize(
    "ranges",
    [
        "start,end,label\n0,3,healthy\n4,20,leak=severe\n",
        "From;To;Fault;State;Note\n0;3;none;;\n4,0;20;Leak;Severe;seal\n",
        "Test 7\n\nstart (s),end (s),blocked,leak\n0,3,0,0\n4,20,,severe",
        "start_time\tend_time\tlabel\n00:00:00\t00:00:03\tOK\n00:00:04\t00:00:20\tsevere\n",
        '{"start": 0, "end": 3, "label": "ok"}\n{"start": 4, "end": 20, "label": "severe"}\n',
    ],
)
def test_a_label_file_replaces_the_columns_and_is_cut_to_the_log(tmp_path, ranges):
    assert from_file(tmp_path, ranges) == [(0, 3, {}), (4, 9, SEVERE)]


@pytest.mark.parametrize(
    ("ranges", "cause"),
    [
        ("start,end,label\n5,3,ok\n", "line 2.*before the start"),
        ("start,end,label\n1,3,ok\n5,,blocked\n", "line 3.*open"),
        ("start,end,label\n1,3,blokced\n", "did you mean 'blocked'"),
        ("start,end,label\n1,3,leak\n", "which state"),
        ("start,end,note\n1,3,leak\n", "no column of labels"),
        ("start,label\n1,leak\n", "no column 'end'"),
        ("start,end,label\n2024-01-15,2024-01-15,ok\n", "no time of day"),
        ("start,end,label\n2024-01-15 09:00,2024-01-15 10:00,ok\n", "local dates, but.*elapsed"),
    ],
)
def test_a_doubtful_label_file_is_refused(tmp_path, ranges, cause):
    with pytest.raises(InputError, match=cause):
        from_file(tmp_path, ranges)


def test_local_labels_on_a_utc_log_need_their_zone(tmp_path):
    ranges = "start,end,label\n15.01.2024 14:00:02,15.01.2024 14:00:05,leak\n"
    keys = {"stamp": "2024-01-15T13:00:0{}Z", "config": BENCH}
    with pytest.raises(InputError, match="time_zone"):
        from_file(tmp_path, ranges, **keys)
    found = from_file(tmp_path, ranges, log='time_zone = "Europe/Berlin"', **keys)
    assert found == [(1705323602, 1705323605, LEAK)]


def test_a_notebook_may_give_the_date_once(tmp_path):
    ranges = "Date,From,To,Label\n15.01.2024,13:00,13:00:01,ok\n,13:00:02,13:05,leak\n"
    found = from_file(tmp_path, ranges, "2024-01-15 13:00:0{}", BENCH)
    assert found == [(1705323600, 1705323601, {}), (1705323602, 1705323609, LEAK)]


def test_a_range_in_the_repeated_hour_needs_its_offset(tmp_path):
    ranges = "start,end,label\n2024-10-27 01:00,2024-10-27 02:30,ok\n"
    with pytest.raises(InputError, match="occurs twice"):
        from_file(tmp_path, ranges, "2024-10-27T00:00:0{}Z", log='time_zone = "Europe/Berlin"')


def test_ranges_outside_the_log_are_counted(tmp_path):
    with pytest.warns(LogWarning, match="1 of the 2 ranges"):
        assert from_file(tmp_path, "start,end,label\n1,2,ok\n50,60,ok\n") == [(1, 2, {})]


@pytest.mark.parametrize("word", sorted(HEALTH_WORDS))
def test_what_means_health_to_a_command_means_health_in_a_log(tmp_path, word):
    log = saved(tmp_path, f"time,speed,oil_pressure,label\n0,1,1,{word}\n1,1,1,leak\n")
    assert read_whole(log).labels == [(0, 0, {}), (1, 1, {"label": "leak"})]
