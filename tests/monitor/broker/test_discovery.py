import json
import math
from datetime import UTC, datetime

import pytest

from benchwatch.broker.checking import check_messages
from benchwatch.broker.discovery import draft
from benchwatch.broker.measuring import measure
from benchwatch.config import parse_config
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


def test_hour_meters_and_totals_are_left_out_but_a_warm_up_is_not():
    messages = stream("t", lambda t: {"EngineHours": 812.5, "fuel_used": t - T, "oil_temp": t - T})
    found = draft(messages)
    assert [signal.name for signal in found.signals] == ["oil_temp"]
    assert "counter" in found.skipped["t EngineHours"]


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


def iso(time):
    return datetime.fromtimestamp(time, UTC).isoformat()


def turned(time, *records):
    """In another order in each message."""
    return list(records[:: 1 if time % 2 else -1])


BAD = {"Code": 0x808C0000, "Symbol": "BadSensorFailure"}
# Made up after each vendor's layout. Oil is 4.2 and rpm 1500; at the end oil goes bad, if it can.
VENDORS = {
    "siemens": lambda t, ok: {
        "seq": t - T,
        "mdHashVer": 77,
        "vals": turned(
            t,
            {"id": "201", "qc": 3 * ok, "qx": 192, "ts": iso(t), "val": 4.2 * ok},
            {"id": "202", "qc": 3, "qx": 192, "ts": iso(t), "val": 1500},
        ),
    },
    "wago": lambda t, ok: {
        "ApiVersion": 1,
        "CollectionId": 1,
        "TagData": [
            {"Time": iso(t + lag), "Values": {"Oil": 4.2 if ok else None, "Rpm": 1500}}
            for lag in (-0.5, 0)
        ],
    },
    "weintek": lambda t, ok: {"d": {"oil": [4.2 if ok else None], "rpm": [1500]}, "ts": iso(t)},
    "opc ua": lambda t, ok: {
        "MessageId": f"m{t}",
        "MessageType": "ua-data",
        "Messages": turned(
            t,
            *(
                {
                    "DataSetWriterId": writer,
                    "SequenceNumber": t - T,
                    "MetaDataVersion": {"MajorVersion": 1, "MinorVersion": 2},
                    "Timestamp": iso(t),
                    "Payload": payload,
                }
                for writer, payload in enumerate(
                    [
                        {"Oil": {"Value": 4.2} if ok else {"Value": 0, "Status": BAD}},
                        {"Rpm": {"Value": 1500, "SourceTimestamp": iso(t)}},
                    ]
                )
            ),
        ),
    },
    "a list of OPC UA nodes": lambda t, ok: turned(
        t,
        *(
            {"NodeId": f"ns=2;s={n}", "DisplayName": n, "Value": v | {"SourceTimestamp": iso(t)}}
            for n, v in (
                ("oil", {"Value": 4.2} if ok else {"StatusCode": BAD}),
                ("rpm", {"Value": 1500}),
            )
        ),
    ),
    "devices with tags": lambda t, ok: {
        "timestamp": 1000 * t,
        "version": 2,
        "metadata": {"rssi": -60},
        "devices": turned(
            t,
            *(
                {
                    "name": device,
                    "errorCode": 0,
                    "tags": [{"tag": "x", "value": v * good, "error": 5 * (not good), "max": 9}],
                }
                for device, v, good in (("oil", 4.2, ok), ("rpm", 1500, True))
            ),
        ),
    },
    "nested samples": lambda t, ok: {
        "entries": turned(
            t,
            *(
                {
                    "propertyAlias": name,
                    "propertyValues": [
                        {
                            "value": {"doubleValue": v},
                            "timestamp": {"timeInSeconds": t, "offsetInNanos": 0},
                            "quality": quality,
                        }
                    ],
                }
                for name, v, quality in (("oil", 4.2, ("BAD", "GOOD")[ok]), ("rpm", 1500, "GOOD"))
            ),
        )
    },
    "an unusual key": lambda t, ok: {
        "ts": t,
        "body": {
            "points": turned(
                t,
                {"Messstelle": "oil", "Wert": 4.2 if ok else None},
                {"Messstelle": "rpm", "Wert": 1500},
            )
        },
    },
    "keyed by address": lambda t, ok: {
        "cid": 4,
        "time": t,
        "data": {
            "eventno": "63",
            "payload": {
                "oil": {"code": 200 if ok else 503, "data": 4.2 * ok},
                "rpm": {"code": 200, "data": 1500},
            },
        },
    },
    "telegraf from OPC UA": lambda t, ok: (
        f'opcua,id=a Oil=4.2,Quality="OK (0x0)" {t:.0f}'
        if ok
        else f'opcua,id=a Quality="StatusBadSensorFailure (0x808C0000)" {t:.0f}',
        f'opcua,id=b Rpm=1500,Quality="The operation succeeded. StatusGood (0x0)" {t:.0f}',
    ),
}


@pytest.mark.parametrize("vendor", VENDORS)
def test_records_are_chosen_by_name_with_their_own_time_and_quality(vendor):
    found = draft(stream("gw", lambda t: VENDORS[vendor](t, True)))
    config = parse_config(found.config_text("b", {}))
    failing = stream("gw", lambda t: VENDORS[vendor](t, t < T + 5))
    heard, rejected = measure(config.channels, config.clock, failing)
    oil, rpm = sorted(heard, key=lambda each: each.values[0])
    assert (set(oil.good), set(rpm.values), rejected) == ({4.2}, {1500}, [])
    assert math.isnan(oil.values[-1])
    assert (config.clock, rpm.times[-1]) == ("data", T + 5)


@pytest.mark.parametrize(
    ("vendor", "names"),
    [("siemens", {"201", "202"}), ("wago", {"oil", "rpm"}), ("opc ua", {"oil", "rpm"})],
)
def test_a_record_is_named_without_its_wrappers(vendor, names):
    assert readings(stream("gw", lambda t: VENDORS[vendor](t, True))).keys() == names


def test_a_tag_heard_once_is_found_and_records_without_names_are_not_mixed():
    changes = stream("gw", lambda t: {"vals": [{"id": int(t - T), "val": t - T}]})
    assert readings(changes) == {str(n): str(n) for n in range(6)}
    nameless = stream("gw", lambda t: {"p": 1, "cyl": [{"egt": 500.5}, {"egt": 510.5}]})
    assert "choose one with match" in draft(nameless).skipped["gw cyl.egt"]
