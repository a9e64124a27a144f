import pytest

from benchwatch.broker.checking import check_messages
from benchwatch.config import parse_config
from benchwatch_adapters.mqtt.messages import Message
from tests.support.payloads import T


@pytest.mark.parametrize(
    ("keys", "payload", "verdict", "why"),
    [
        ('field = "oil.p"', '{"oil": {"p": 1}}', "ok", ""),
        ('field = "oil.presure"', '{"oil": {"pressure": 1}}', "unreadable", "mean 'oil.pressure'"),
        ('field = "p"', "oil p=1", "unreadable", 'format = "influx"'),
        ('field = "p"', "4.2", "unreadable", "leave out field"),
        ('field = "p"', '{"p": ', "unreadable", "not JSON"),
        ('field = "p"\nmatch = {rig = "a"}', '{"p": 1, "rig": "b"}', "unreadable", "match"),
        ("", "4.2 bar", "unreadable", "'4.2 bar' is not a number"),
        ("sentinels = [-1]", "-1", "missing", "sentinel"),
    ],
)
def test_verdicts(keys, payload, verdict, why):
    config = parse_config(f'bench = "b"\n[sensors.p]\ntopic = "t"\n{keys}')
    [finding] = check_messages(config, [Message("t", payload.encode(), False, T)])
    assert finding.verdict == verdict
    assert why in finding.why


def test_kinds_of_silence():
    names = ("cell/presure", "old", "denied", "zzz")
    sensors = "".join(f'[sensors.s{at}]\ntopic = "{name}"\n' for at, name in enumerate(names))
    config, messages = parse_config(f'bench = "b"\n{sensors}'), [Message("old", b"1", True, T)]
    findings = check_messages(config, messages, ["cell/pressure"], {"denied"})
    assert {finding.verdict for finding in findings} == {"silent"}
    for finding, why in zip(
        findings, ("'cell/pressure'", "retained", "refused", "ACL"), strict=True
    ):
        assert why in finding.why


def test_the_data_clock_needs_times_that_agree():
    sensors = "".join(f'[sensors.{name}]\ntopic = "{name}"\n' for name in "abc")
    config = parse_config(f'bench = "b"\nclock = "data"\n{sensors}')
    times = {"a": T, "b": T, "c": T - 3600}
    messages = [Message(n, b'{"value":1,"ts":%d}' % time, False, T) for n, time in times.items()]
    assert [each.verdict for each in check_messages(config, messages)] == ["ok", "ok", "mistimed"]
    assert "no payload has a time" in check_messages(config, [Message("a", b"1")])[0].why
