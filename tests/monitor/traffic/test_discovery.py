import json

import pytest

from benchwatch.config import parse_config
from benchwatch.traffic.checking import check_messages
from benchwatch.traffic.discovery import draft
from benchwatch_adapters.mqtt.messages import Message
from benchwatch_bn.errors import InputError
from tests.support.payloads import EXAMPLES, SPARKPLUG, T


def stream(topic, make, period=1.0):
    """Six messages; `make` is given the time and gives one payload or a tuple of them."""
    return [
        Message(topic, (each if isinstance(each, str) else json.dumps(each)).encode(), False, time)
        for time in (T + number * period for number in range(6))
        for each in (make(time) if isinstance(make(time), tuple) else [make(time)])
    ]


def readings(messages):
    """Each drafted sensor's last reading, as the config that is written gives it."""
    findings = check_messages(parse_config(draft(messages).config_text("b", {})), messages)
    assert {finding.verdict for finding in findings} == {"ok"}
    return {finding.name: finding.last for finding in findings}


@pytest.mark.parametrize(
    ("kind", "expected"),
    {
        "bare": {"oil": "4.2"},
        "nested": {"oil_p": "4.2"},
        "telegraf": {"b_p": "9", "a_p": "4.2"},
        "influx": {"p": "4.2", "oil_n": "7", "air_n": "1"},
        "kepware": {"c_d_t": "9", "c_d_p": "4.2"},
        "senml": {"oil_p": "4.5"},
        "tasmota": {"ds18b20_temperature": "88"},
        "node-red": {"p": "4.2"},
        "array": {"p": "4.3"},
    }.items(),
)
def test_each_kind_is_recognised(kind, expected):
    found = readings(stream("cell/oil", lambda _: EXAMPLES[kind][1]))
    assert found == expected


def test_sparkplug_is_named_by_its_births():
    topics = {"NBIRTH": "n", "DBIRTH": "n/d", "DDATA": "n/d"}
    messages = [Message(f"spBv1.0/g/{k}/{n}", SPARKPLUG[k], False, T) for k, n in topics.items()]
    found = readings(messages)
    assert (found["i16"], found["b"], found["pump_rpm"], len(found)) == ("-6", "on", "900", 13)
    with pytest.raises(InputError, match="rebirth"):
        draft([Message("spBv1.0/g/DDATA/n/d", b"\x12\x04\x10\x01\x50\x01")])


def test_devices_that_share_a_topic_are_told_apart():
    messages = stream("all", lambda t: tuple({"deviceId": d, "p": d, "id": f"{t}"} for d in (1, 2)))
    assert readings(messages) == {"1_p": "1", "2_p": "2"}


def test_what_is_no_sensor_is_left_out_with_the_reason():
    messages = stream("t", lambda t: {"ts": t, "seq": t - T, "p": 1, "on": False, "fw": "v1"})
    messages += stream("apis", lambda _: {"value": 1, "quality": 0}) + stream("cut", lambda _: "{")
    found = draft([*messages, Message("old", b"1", True, T)])
    assert [signal.name for signal in found.signals] == ["p", "on"]
    assert found.skipped.keys() == {"t seq", "t fw", "apis value", "cut", "old"}
    assert "good_quality" in found.skipped["apis value"]


def test_quality_and_unit_are_taken_up():
    messages = stream("p", lambda t: {"value": t % 2, "unit": "bar", "q": bool(t % 2 == 0)})
    assert readings(messages) == {"p": "0"}
    assert draft(messages).signals[0].keys["unit"] == "bar"


@pytest.mark.parametrize(("skew", "clock"), [(0, "data"), (30, "arrival"), (None, "arrival")])
def test_the_data_clock_needs_senders_that_agree(skew, clock):
    other = stream("b", lambda t: 1 if skew is None else {"value": 1, "time": t + skew}, 0.21)
    found = draft(stream("a", lambda t: {"value": 1, "time": t}, 0.21) + other)
    assert (found.clock, found.step) == (clock, 0.2)


def test_under_the_data_clock_the_step_comes_from_the_payloads():
    found = draft(stream("a", lambda t: {"value": 1, "time": T + (t - T) * 5}, 0.2))
    assert (found.clock, found.step) == ("data", 1)


def test_any_name_stays_text():
    messages = stream('a"]\\ [b]', lambda _: {'x"\n[faults.y]\x1b': 1, "\ud800": 2, "温度": 3})
    assert {"1", "3"} <= set(readings(messages).values())
