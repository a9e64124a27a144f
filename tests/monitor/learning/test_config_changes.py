"""A sensor, a fault and a step keep their meaning through edits of the config."""

import numpy as np
import pytest

from benchwatch.learning import labelled_cases
from benchwatch.learning.versions import hold_version
from benchwatch.pipeline.events import AlarmChanged
from benchwatch.store.identity import STEP, decide
from benchwatch_bn.errors import InputError
from tests.support.rig import PUMP, Rig, pump_rows

RENAMED = PUMP.replace("sensors.pressure", "sensors.p_fuel").replace("{ pressure", "{ p_fuel")
LIMITS = "limits = { low = 100, deadband = 10 }\nrange = { low = 0, high = 1000 }\n"


def with_pressure(keys):
    return PUMP.replace(f'unit = "kPa"\n{LIMITS}', f"{keys}\n")


def healthy_pressure(rig):
    _, cases = labelled_cases(rig.config, rig.store)
    return cases.readings[cases.faults[:, 0] == 0, 1]


def choose(rig, text, **choices):
    with pytest.raises(InputError, match="model adapt"):
        rig.restart(text)
    decide(rig.config, rig.store, choices.get("all", choices), "operator", "", rig.now)
    rig.restart()
    rig.learn()


@pytest.mark.parametrize("held", [None, 2])
@pytest.mark.parametrize("change", [Rig.reload, Rig.restart])
def test_history_edges_and_alarms_follow_a_renamed_sensor(rig, change, held):
    rig.episode({"clog": "present"}, pressure=-12)
    rig.learn()
    hold_version(rig.store, held, "operator", "", rig.now)
    edges = str(rig.version().edges).replace("pressure", "p_fuel")
    rig.feed(pump_rows(30, seed=4, pressure=-12))
    rig.command("shelve", alarm="limit.pressure")
    rig.events.clear()
    change(rig, RENAMED)
    for seed in (5, 6):
        rig.feed(pump_rows(60, seed=seed, pressure=-12))
        rig.learn()
    assert [e for e in rig.of(AlarmChanged) if e.alarm.id == "clog"] == []
    assert (rig.active(), rig.state("limit.p_fuel")) == (["clog"], "shelved")
    assert rig.pipeline.alarms["clog"].evidence[0].sensor == "p_fuel"
    latest = rig.store.models.version(rig.store.models.latest())
    assert (str(latest.edges), latest.edits) == (edges, [])
    rig.feed(pump_rows(60, seed=7))
    assert rig.column("probabilities")[-1, 1] < 0.1
    rig.feed(pump_rows(60, seed=8, pressure=-12))
    assert rig.column("probabilities")[-1, 1] > 0.9


@pytest.mark.parametrize("change", [Rig.reload, Rig.restart])
def test_labels_and_the_alarm_follow_a_renamed_fault_and_state(rig, change):
    label = rig.episode({"overheat": "present"}, heat=8)
    rig.learn()
    rig.feed(pump_rows(30, seed=4, heat=8))
    rig.command("ack", alarm="overheat")
    table = PUMP + '[faults.hot]\nstates = ["healthy", "mild"]\n'
    change(rig, table + 'renamed_from = "overheat"\nrenamed_states = { present = "mild" }')
    rig.feed(pump_rows(30, seed=5, heat=8))
    rig.learn()
    rig.restart(table)
    rig.learn()
    rig.feed(pump_rows(30, seed=6, heat=8))
    alarm = rig.pipeline.alarms["hot"]
    assert (rig.active(), alarm.state, alarm.fault_state) == (["hot"], "acked", "mild")
    assert rig.version().faults == ["clog", "hot"]
    assert {x.id: x.faults for x in rig.store.labels.all()}[label] == {"hot": "mild"}


def test_sensors_that_change_places_or_everything_must_say_who_they_were(rig):
    before = healthy_pressure(rig)
    swapped = PUMP.replace('"pressure"', '"x"').replace('"flow"', '"pressure"')
    with pytest.raises(InputError, match="could be those of pressure or flow"):
        rig.reload(swapped)
    moved = RENAMED.replace('field = "pressure"', 'field = "p"\nrenamed_from = "pressure"')
    with pytest.raises(InputError, match="did you mean 'pressure'"):
        rig.reload(moved.replace('"pressure"', '"presure"'))
    rig.reload(moved)
    np.testing.assert_array_equal(healthy_pressure(rig), before)


@pytest.mark.parametrize(
    ("keys", "gain", "shift"),
    [
        ('unit = "kPa"\nscale = 0.9', 0.9, 0),
        ('unit = "bar"\nscale = 0.01', 0.01, 0),
        ('unit = "KPA"\noffset = -101.3', 1, -101.3),
    ],
)
def test_stored_cases_and_models_are_converted_to_a_new_scale(rig, keys, gain, shift):
    def feed(steps, **shifts):
        rig.feed(pump_rows(steps, seed=steps, **shifts) * [1, gain, 1, 1] + [0, shift, 0, 0])

    rig.episode({"surge": "present", "clog": "healthy"}, pressure=15)
    rig.learn()
    rig.events.clear()
    rig.reload(with_pressure(keys))
    for _ in ("the model from before", "the relearned one"):
        feed(60)
        departures = rig.column("observed") - rig.column("expected")
        assert np.abs(departures[-50:, 1]).mean() < 3 * gain
        rig.learn()
    assert rig.raised() == []
    feed(30, pressure=15)
    assert rig.raised() == ["surge"]


@pytest.mark.parametrize(
    ("keys", "choice", "mean"),
    [
        ('unit = "bar"', "convert", 2.5),
        ('unit = "bar"', "keep", 250),
        ('unit = "kPa"\nscale = 100', "keep", 250),
        ('unit = "furlong"', "forget", 0),
    ],
)
def test_a_change_that_could_mean_two_things_waits_for_a_choice(rig, keys, choice, mean):
    choose(rig, with_pressure(keys), pressure=choice)
    assert np.nan_to_num(healthy_pressure(rig)).mean() == pytest.approx(mean, rel=0.01)
    rig.restart(PUMP)
    assert healthy_pressure(rig).mean() == pytest.approx(250, rel=0.01)


def test_a_conversion_can_be_overruled_afterwards(rig):
    rig.reload(with_pressure('unit = "kPa"\nscale = 0.5'))
    rig.episode({})
    decide(rig.config, rig.store, {"pressure": "keep"}, "operator", "", rig.now)
    assert healthy_pressure(rig).mean() == pytest.approx(250, rel=0.01)


def test_numbers_become_states_but_moved_thresholds_wait_for_a_choice(rig):
    expected = healthy_pressure(rig) >= 250
    bands = 'states = ["low", "high"]\nthresholds = [250]'
    rig.restart(with_pressure(bands))
    np.testing.assert_array_equal(healthy_pressure(rig), expected)
    rig.feed(np.array([[2000, 1, 40, 70]]))
    with pytest.raises(InputError, match="its thresholds moved"):
        rig.reload(with_pressure(bands.replace("250", "200")))


def test_cases_are_averaged_to_a_longer_step(rig):
    rig.feed(pump_rows(2400, seed=2))
    rig.command("label", faults={}, start=rig.now - 2400, end=rig.now - 1)
    rig.learn()
    hold_version(rig.store, 2, "operator", "", rig.now)
    rig.restart(f'step = "10s"\n{PUMP}')
    rig.feed(pump_rows(300, seed=3))
    assert rig.pipeline.status.state == "learning"
    rig.learn()
    means = pump_rows(600)[:, 1].reshape(-1, 10).mean(axis=1)
    np.testing.assert_allclose(healthy_pressure(rig)[:60], means)
    rig.feed(pump_rows(3000, seed=4))
    assert (rig.pipeline.status.state, rig.raised()) == ("monitoring", [])


@pytest.mark.parametrize(("choice", "cases"), [("keep", 600), ("forget", 0)])
def test_a_shorter_step_waits_for_a_choice(rig, choice, cases):
    choose(rig, f'step = "500ms"\n{PUMP}', all={STEP: choice})
    assert rig.version().cases == cases


def test_without_cases_there_is_nothing_to_choose(tmp_path):
    rig = Rig(folder=tmp_path)
    rig.command("shelve", alarm="clog")
    rig.restart('step = "300ms"\n' + with_pressure('unit = "bar"'))
    assert rig.state("clog") == "shelved"


@pytest.mark.parametrize("named", ["pressure", "twin"])
def test_a_labelled_fault_is_named_though_two_sensors_carry_its_signal(tmp_path, named):
    twin = '[sensors.twin]\ntopic = "pump"\nfield = "pressure"\n[faults.clog]'
    rig = Rig(PUMP.replace("[faults.clog]", twin).replace("{ pressure", "{ " + named), tmp_path)
    columns = [0, 1, 2, 3, 1]
    rig.feed(np.vstack([pump_rows(600), pump_rows(200, 1, pressure=-30)])[:, columns])
    rig.command("label", faults={"clog": "present"}, start=rig.now - 200, end=rig.now - 1)
    rig.learn()
    rig.feed(np.vstack([pump_rows(300, 2), pump_rows(200, 3, pressure=-30)])[:, columns])
    assert rig.raised() == ["clog"]


def test_two_sensors_with_one_signal_give_the_diagnosis_of_one(tmp_path):
    twin = '[sensors.twin]\ntopic = "pump"\nfield = "pressure"\n[faults.clog]'
    found = []
    for text, columns in (
        (PUMP, [0, 1, 2, 3]),
        (PUMP.replace("[faults.clog]", twin), [0, 1, 2, 3, 1]),
    ):
        rig = Rig(text, tmp_path / str(len(columns)))
        rig.feed(pump_rows(600)[:, columns])
        rig.learn()
        for seed in (1, 2):  # by the config's word, and then as labelled
            start = rig.now
            rig.feed(pump_rows(200, seed, pressure=-30)[:, columns])
            rig.feed(pump_rows(300, seed + 2)[:, columns])
            rig.command("label", faults={"clog": "present"}, start=start, end=start + 199)
            rig.learn()
        found.append(rig.raised())
    assert found == [["clog", "clog"]] * 2
