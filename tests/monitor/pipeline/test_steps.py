import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchwatch.config import parse_config
from benchwatch.pipeline import Pipeline, SavedState
from benchwatch.pipeline.events import Rejected, Steps, TimelineEnded
from tests.support.rig import T0, Rig, samples

TWO = 'bench = "b"\nclock = "data"\n[sensors.a]\n[sensors.b]\n'
nan = np.nan


def send(rig, *offsets, pace=0.01):
    """One message for sensor a at each offset from T0, faster than real time."""
    for offset in offsets:
        rig.now += pace
        rig.take(rig.pipeline.feed(samples((T0 + offset, 0, offset)), rig.now))


def rejected(rig):
    return {r.cause: sum(o.count for o in rig.of(Rejected) if o.cause == r.cause)
            for r in rig.of(Rejected)}  # fmt: skip


def step_offsets(rig):
    rig.take(rig.pipeline.flush())
    return (rig.column("times") - T0).tolist()


def test_a_fast_signal_is_averaged_and_a_slow_one_held_until_overdue():
    rig = Rig(TWO)
    for second in range(20):
        slow = [(T0 + second, 1, second)] if second in (0, 4, 8) else []
        fast = [(T0 + second + 0.25, 0, 1), (T0 + second + 0.5, 0, 3)]
        rig.take(rig.pipeline.feed(samples(*slow, *fast), T0 + second + 0.5))
    assert step_offsets(rig) == [second + 0.5 for second in range(20)]
    fast, slow = rig.column("readings").T
    assert (fast == 2).all()
    np.testing.assert_array_equal(slow, [0, 0, nan, nan, *[4] * 4, *[8] * 7, *[nan] * 5])


def test_send_on_change_holds_for_ever_and_is_never_stuck():
    rig = Rig(TWO + "send_on_change = true")
    rig.feed([0, 5])
    rig.feed(np.arange(400).reshape(200, 2), silent=[1])
    assert (rig.column("readings")[:, 1] == 5).all()
    assert rig.raised() == []


def test_tenths_of_a_second_fall_in_their_own_steps():
    rig = Rig('step = "100ms"\n' + TWO)
    send(rig, *(i / 10 for i in range(100)))
    assert len(step_offsets(rig)) == 100


@pytest.mark.parametrize("stray", [8, 25, 5000, 4e9, -5000, -T0])
def test_no_lone_timestamp_moves_the_clock(stray):
    rig = Rig(TWO)
    send(rig, 0, 1, 2, 3, stray, 4, 5)
    assert step_offsets(rig) == [0, 1, 2, 3, 4, 5]
    assert rejected(rig) == {"future" if stray > 0 else "late": 1}


def test_a_first_message_from_1970_does_not_set_the_clock():
    rig = Rig(TWO)
    send(rig, -T0, 500, 501, 502)
    assert step_offsets(rig) == [500, 501, 502]


def test_late_and_duplicate_samples_are_counted_and_change_nothing():
    rig = Rig(TWO)
    send(rig, 0, 1, 2, 2, 1, 3)
    assert step_offsets(rig) == rig.column("readings")[:, 0].tolist() == [0, 1, 2, 3]
    assert rejected(rig) == {"duplicate": 1, "late": 1}


def test_an_agreed_jump_loses_nothing_and_starts_a_run():
    rig = Rig(TWO)
    rig.now += 10**6
    send(rig, 0, 1, 2, 6, 7200, 7201, 7202, 7203)
    assert step_offsets(rig) == [0, 1, 2, 6, 7200, 7201, 7202, 7203]
    assert np.flatnonzero(rig.column("starts")).tolist() == [0, 4]


@pytest.mark.parametrize("jump", [10**6, -(10**6)])
def test_a_burst_from_another_time_must_last_to_be_believed(jump):
    rig = Rig(TWO)
    send(rig, 0, 1, *range(jump, jump + 100), 2, 3)
    assert step_offsets(rig) == [0, 1, 2, 3]
    send(rig, *range(jump, jump + 40), pace=1)
    assert step_offsets(rig)[4:] == list(range(jump, jump + 40))
    assert len(rig.of(TimelineEnded)) == (jump < 0)


def test_samples_without_a_time_take_the_bench_clock():
    rig = Rig(TWO)
    rig.take(rig.pipeline.feed(samples((nan, 1, 6), (T0, 0, 1), (nan, 1, 7)), T0))
    assert step_offsets(rig) == [0]
    assert rig.column("readings").tolist() == [[1, 7]]
    assert rejected(rig) == {"no_timestamp": 1}


def test_under_the_arrival_clock_a_step_ends_on_the_wall_clock():
    rig = Rig(TWO.replace("data", "arrival"))
    rig.take(rig.pipeline.feed(samples((T0 + 0.7, 0, 1)), T0 + 0.7))
    assert rig.pipeline.deadline(T0 + 0.7) == T0 + 1
    assert not any(isinstance(event, Steps) for event in rig.wait(0.99))
    assert any(isinstance(event, Steps) for event in rig.wait(0.02))


@pytest.mark.parametrize("clock", ["data", "arrival"])
def test_an_old_retained_reading_counts_only_for_a_send_on_change_sensor(clock):
    rig = Rig(TWO.replace("data", clock) + "[sensors.switch]\nsend_on_change = true")
    leftovers = samples((T0 - 9000, 1, 7), (T0 - 5000, 2, 1))
    for second in range(4):
        rig.take(rig.pipeline.feed(leftovers, T0 + second))  # as on each reconnection
        rig.take(rig.pipeline.feed(samples((T0 + second, 0, 5)), T0 + second))
    assert step_offsets(rig) == [0, 1, 2, 3]
    np.testing.assert_array_equal(rig.column("readings"), [[5, nan, 1]] * 4)
    assert rig.of(TimelineEnded) == []


def test_silence_is_no_data_and_then_an_alarm():
    rig = Rig(TWO)
    rig.feed([[1, 2], [2, 3]])
    assert rig.pipeline.status.state == "learning"
    rig.wait(4)
    assert (rig.pipeline.status.state, rig.raised()) == ("no_data", [])
    rig.wait(10)
    assert rig.raised() == ["sensor.a"]


def test_bad_readings_alone_are_no_data():
    rig = Rig(TWO + 'role = "operating_point"')
    rig.feed([[1, 2], [nan, 3]])
    assert rig.column("states").tolist() == ["learning", "no_data"]


@given(
    st.lists(
        st.tuples(st.sampled_from([0, 0.25, 1, 1, 1, 3]), st.integers(0, 1), st.integers(0, 9)),
        min_size=1,
        max_size=60,
    )
)
def test_live_messages_and_a_log_give_the_same_steps(moves):
    pauses, channels, values = zip(*moves, strict=True)
    times = T0 + 2 + np.cumsum(pauses)
    triples = [
        (T0, 0, 0),
        (T0 + 1, 0, 0),
        (T0 + 2, 0, 0),
        *zip(times, channels, values, strict=True),
    ]
    triples += [(times[-1] + second, 0, 0) for second in (1, 2, 3)]
    live, logged = Rig(TWO), Rig(TWO)
    logged.pipeline = Pipeline(parse_config(TWO), SavedState(), 0.0, from_log=True)
    logged.take(logged.pipeline.feed(samples(*triples), 0.0))
    for triple in triples:
        live.take(live.pipeline.feed(samples(triple), T0 + 10**6))
    assert step_offsets(live) == step_offsets(logged)
    for name in ("readings", "alarms", "starts"):
        np.testing.assert_array_equal(live.column(name), logged.column(name))


@pytest.mark.parametrize("clock", ["data", "arrival", "arrival, one message a sample"])
def test_a_sender_that_flushes_every_ten_steps_is_never_taken_for_silent(clock):
    rig, states = Rig(TWO.replace("data", clock.split(",")[0])), set()
    for _ in range(5):
        times = rig.now - np.arange(10)[::-1] * ("," not in clock)
        batch = [(time, s, at + s) for at, time in enumerate(times) for s in (0, 1)]
        rig.take(rig.pipeline.feed(samples(*batch), rig.now))
        for _ in range(10):
            rig.wait(1.01)
            states.add(rig.pipeline.status.state)
    assert (states, rig.raised()) == ({"learning"}, [])
    rig.wait(15)
    assert rig.pipeline.status.state == "no_data"


def test_samples_that_were_read_together_are_neither_repeats_nor_late():
    rig = Rig(TWO.replace("data", "arrival"))
    batches = [(T0 + 0.4, 0, 1), (T0 + 0.5, 0, 1), (T0 + 0.4, 0, 5), (T0 + 0.5, 0, 5)]
    rig.take(rig.pipeline.feed(samples(*batches), T0 + 0.5))
    rig.wait(1)
    assert (rig.column("readings")[0, 0], rejected(rig)) == (3, {})
