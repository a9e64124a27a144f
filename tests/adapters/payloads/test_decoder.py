import json

import pytest

from benchwatch_adapters.mqtt.messages import OVERSIZED, Message
from benchwatch_adapters.payloads.decoder import Decoder
from benchwatch_adapters.payloads.source import Source
from tests.support.payloads import EXAMPLES, NOW, T, decode, rows


@pytest.mark.parametrize("kind", EXAMPLES)
def test_each_kind_of_payload(kind):
    keys, payload, samples = EXAMPLES[kind]
    assert decode(payload, **keys) == (samples, [])


@pytest.mark.parametrize(
    ("payload", "field"),
    [
        (b'\xef\xbb\xbf{"p": 4.2}\r\n\0', "p"),
        (b'{"unit": "\xb0C", "p": 4.2}', "p"),
        ('{"q": NaN, "r": -Infinity, "s": nan, "t": 1e999, "nan": 4.2}', "nan"),
        ('{"a.b": {"c d": [0, 4.2]}}', "a.b.c d.1"),
        ('[{"p": 4.2}, {"q": 1}]', "p"),
        ("[1, 4.2]", "1"),
        ('{"value": 4.2}', None),
        (" +4.20\n", None),
        ('"4.2"', None),
    ],
)
def test_json_as_devices_write_it(payload, field):
    assert decode(payload, field=field) == ([(None, 4.2)], [])


@pytest.mark.parametrize(
    "payload", ["", "null", "NaN", "-inf", "1e999", "unavailable", '"N/A"', "-9999", '"-9999.0"']
)
def test_missing_is_never_zero(payload):
    assert decode(payload, sentinels=(-9999,), scale=2) == ([(None, None)], [])


@pytest.mark.parametrize(("quality", "value"), [(0, 4), ("0", 4), (192, None), (None, None)])
def test_quality_is_configured_per_source(quality, value):
    payload = json.dumps({"v": 4, "q": quality})
    assert decode(payload, field="v", quality_field="q", good_quality=(0.0,))[0] == [(None, value)]


@pytest.mark.parametrize(
    ("payload", "keys", "cause"),
    [
        ('{"p": 4', {"field": "p"}, "malformed"),
        ('{"q": 4}', {"field": "p"}, "missing_field"),
        ("4,2", {}, "bad_value"),
        ("[1, 2]", {}, "bad_value"),
        ('{"p": {"q": 1}}', {"field": "p"}, "bad_value"),
        ("ajar", {"states": ("shut", "open")}, "unknown_state"),
        ('{"value": 1, "time": "noon"}', {}, "bad_time"),
        ('{"value": 1, "time": "2027-01-15T09:00:00"}', {}, "bad_time"),
        ('{"value": 1, "time": "1970-01-01T00:00:09"}', {"time_zone": "UTC"}, "bad_time"),
        ('{"value": 1}', {"time_field": "at"}, "bad_time"),
        ("[" * 33 + "]" * 33, {}, "too_deep"),
        pytest.param("[" * 500_000, {}, "too_deep", id="very deep"),
        pytest.param(OVERSIZED, {}, "too_large", id="oversized"),
        pytest.param(json.dumps([0] * 100_001), {"interval": 1}, "too_large", id="long array"),
        ("4.2", {"format": "influx", "field": "p"}, "malformed"),
        ("4.2", {"format": "kepware", "field": "p"}, "malformed"),
        ("{}", {"format": "telegraf", "field": "p"}, "malformed"),
        ('[{"n": "p", "v": 1, "x_": 1}]', {"format": "senml", "field": "p"}, "malformed"),
    ],
)
def test_a_bad_payload_names_its_cause(payload, keys, cause):
    assert decode(payload, **keys) == ([], [cause])


def test_the_deepest_payload_allowed_is_read():
    assert decode('{"a":' * 32 + "1" + "}" * 32, field=".".join("a" * 32)) == ([(None, 1)], [])


def test_one_bad_field_or_line_does_not_lose_the_others():
    decoder = Decoder([Source(topic="t", field=name) for name in "abc"], "arrival")
    readings, rejections = decoder.decode([Message("t", b'{"a":1,"b":"oops","c":3}', False, T)])
    assert rows(readings) == [(0, 0, 1), (0, 2, 3)]
    assert [(r.topic, r.cause, r.channel) for r in rejections] == [("t", "bad_value", 1)]
    lines = 'm p="open\nnonsense\nm p=2'
    assert decode(lines, format="influx", field="p") == ([(None, 2)], ["malformed"])


def test_an_unreadable_value_ends_a_held_one():
    assert decode("oops", send_on_change=True) == ([(None, None)], ["bad_value"])


@pytest.mark.parametrize(
    "time",
    [T, T * 10**3, T * 10**6, T * 10**9, str(T), "2027-01-15T08:00:00Z", "2027-01-15 09:00+01"],
)
def test_times_in_any_unit(time):
    assert decode(json.dumps({"value": 1, "ts": time}))[0] == [(0, 1)]


def test_the_unit_of_time_can_be_given():
    assert decode('{"value": 1, "ts": 5000}', time_unit="ms")[0] == [(5 - T, 1)]


@pytest.mark.parametrize("arrival", [1824942600, 1824946200])
def test_the_repeated_hour_of_autumn_follows_the_arrival(arrival):
    decoder = Decoder([Source(topic="t", time_zone="Europe/Berlin")], "data")
    message = Message("t", b'{"value": 1, "time": "2027-10-31T02:30:00"}', False, arrival + 1)
    assert decoder.decode([message])[0].times.tolist() == [arrival]


@pytest.mark.parametrize("clock", ["arrival", "data"])
def test_a_retained_reading_counts_only_at_its_own_time(clock):
    assert decode("4.2", clock, retained=True) == ([], ["retained"])
    assert decode(json.dumps({"value": 4, "time": T}), clock, retained=True) == ([(0, 4)], [])


def test_the_arrival_clock_trusts_only_the_spacing_within_a_message():
    assert decode('{"value": 1, "time": "never set"}', "arrival") == ([(100, 1)], [])
    assert decode("[1, 2]", "arrival", interval=0.5)[0] == [(99.5, 1), (100, 2)]
    assert decode('[{"value":1,"ts":7},{"value":2,"ts":9}]', "arrival")[0] == [(98, 1), (100, 2)]
    relative = '[{"n":"p","t":-5,"v":1},{"n":"p","t":-1,"v":2}]'
    assert decode(relative, "arrival", format="senml", field="p")[0] == [(95, 1), (99, 2)]


def test_arrays_of_several_sensors_come_out_in_time_order():
    decoder = Decoder([Source(topic="t", field=name, interval=1) for name in "ab"], "data")
    payload = json.dumps({"time": T, "a": [1, 2], "b": [3, 4]}).encode()
    readings, _ = decoder.decode([Message("t", payload, False, NOW)])
    assert rows(readings) == [(0, 0, 1), (0, 1, 3), (1, 0, 2), (1, 1, 4)]


def test_a_wildcard_may_move_but_never_mixes_two_senders():
    decoder = Decoder([Source(topic="rig/+/p"), Source(topic="rig/c/p"), Source()], "arrival")
    assert decoder.topics == ["rig/+/p"]
    messages = [
        Message(f"rig/{rig}/p", b"%d" % at, False, T + at) for at, rig in enumerate("aabbab")
    ]
    readings, rejections = decoder.decode([*messages, Message("other", b"9", False, T)])
    assert readings.values.tolist() == [0, 1, 2, 3]
    assert [r.cause for r in rejections] == ["ambiguous_topic"] * 2


def test_two_series_that_the_config_does_not_tell_apart_are_refused():
    lines = "oil,rig=a p=1\noil,rig=b p=2\n" * 3
    assert decode(lines, format="influx", field="p")[1] == ["ambiguous_topic"]


def test_the_example_of_rfc_8428():
    pack = """[{"bn":"urn:dev:ow:10e2073a0108006:","bt":1.276020076001e+09,"bu":"A","bver":5,
        "n":"voltage","u":"V","v":120.1},{"n":"current","t":-5,"v":1.2},{"n":"current","v":1.7}]"""
    samples, _ = decode(pack, format="senml", field="urn:dev:ow:10e2073a0108006:current")
    assert samples == [(round(1276020071.001 - T, 4), 1.2), (round(1276020076.001 - T, 4), 1.7)]


SIEMENS = '{"vals":[{"id":"2","qc":3,"val":9},{"id":"1","qc":%d,"val":4.2,"ts":1800000000}]}'


@pytest.mark.parametrize("path", ["", "vals."])
@pytest.mark.parametrize(("code", "value"), [(3, 4.2), (0, None)])
def test_match_chooses_a_record_from_a_list(path, code, value):
    keys = {"match": {f"{path}id": 1.0}, "quality_field": f"{path}qc", "good_quality": (3,)}
    assert decode(SIEMENS % code, field=f"{path}val", **keys) == ([(0, value)], [])


def test_records_that_no_match_chooses_from_are_refused():
    assert decode(SIEMENS % 3, field="vals.val") == ([], ["ambiguous_topic"])
    assert decode(SIEMENS % 3, field="val") == ([], ["missing_field"])


@pytest.mark.parametrize(
    ("node", "value"),
    [
        ({"Value": 4.2}, 4.2),
        ({"Value": 4.2, "Status": {"Code": 0}}, 4.2),
        ({"Value": 4.2, "Status": {"Code": 0x00960000, "Symbol": "GoodLocalOverride"}}, 4.2),
        ({"Value": 0, "Status": {"Code": 2156658688}}, None),
        ({"Value": 0, "Status": 2156658688}, None),
        ({"Value": 0, "StatusCode": {"Symbol": "UncertainLastUsableValue"}}, None),
        ({"Status": {"Code": 2156658688}}, None),
    ],
)
@pytest.mark.parametrize("quality", [None, "Status", "Status.Code"])
@pytest.mark.parametrize("within", ["Messages.Payload.P", "Messages.0.Payload.P"])
def test_an_opc_ua_status_needs_no_config_and_is_good_if_left_out(node, value, quality, within):
    keys = {"quality_field": f"{within}.{quality}", "good_quality": (0.0,)} if quality else {}
    payload = json.dumps({"Messages": [{"Payload": {"P": node, "Q": {"Status": 1 << 31}}}]})
    assert decode(payload, field=f"{within}.Value", **keys) == ([(None, value)], [])


@pytest.mark.parametrize("good", [None, "OK (0x0)", "OK", "Good", 0.0])
@pytest.mark.parametrize(
    ("quality", "value"),
    [
        ("OK (0x0)", 1),
        ("The operation succeeded. StatusGood (0x0)", 1),
        ("StatusBadSensorFailure (0x808C0000)", None),
    ],
)
def test_telegrafs_opc_ua_quality(good, quality, value):
    keys = {} if good is None else {"quality_field": "Quality", "good_quality": (good,)}
    line = f'opcua Egt=1,Quality="{quality}"'
    assert decode(line, format="influx", field="Egt", **keys) == ([(None, value)], [])


def test_a_machines_own_status_is_no_quality():
    assert decode('{"p": 0.5, "status": "bad", "Status": 2156658688}', field="p")[0] == [
        (None, 0.5)
    ]
