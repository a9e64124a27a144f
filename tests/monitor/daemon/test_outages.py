"""What the daemon makes of reloads, lost connections, old sessions and a strict broker."""

import asyncio
import json
import time

import pytest

from benchwatch.config import parse_config
from benchwatch.daemon import running
from benchwatch_adapters.mqtt import delivery
from benchwatch_adapters.payloads.sparkplug.schema import DOUBLE, Payload
from tests.support.daemon import parse_metrics
from tests.support.mosquitto import Mosquitto, Subscriber
from tests.support.waiting import in_loop, until

SPARKPLUG = "".join(
    f'[sensors.{name}]\ntopic = "spBv1.0/g/NDATA/n"\nformat = "sparkplug"\nfield = "{name}"\n'
    "send_on_change = true\nrebirth = true\n"
    for name in ("oil", "rpm")
)
PLAIN = '[sensors.oil]\ntopic = "rig/oil"\nlimits = { low = 1, on_delay = "0s" }\n'
REBIRTH = "spBv1.0/g/NCMD/n"


class Bench:
    """A broker, a consumer and configs, for a daemon in the test's own loop."""

    def __init__(self, folder, broker, consumer):
        self.folder, self.broker, self.consumer = folder, broker, consumer

    def config(self, sensors, clock="arrival", protocol="auto"):
        return parse_config(
            f'bench = "b"\nstep = "100ms"\nclock = "{clock}"\nstate_dir = "{self.folder}/state"\n'
            f'[http]\nport = 0\n[broker]\nurl = "{self.broker.url}"\nkeepalive = 1\n'
            f'protocol = "{protocol}"\n{sensors}'
        )

    def heard(self, topic):
        return [json.loads(p) for p in self.consumer.payloads(f"benchwatch/b/{topic}") if p]

    def problem(self):
        return "".join(s["problems"].get("broker", "") for s in self.heard("status")[-1:])

    def birth(self, **values):
        metrics = [
            {"name": name.encode(), "alias": alias, "datatype": DOUBLE, "double_value": value}
            for alias, (name, value) in enumerate(values.items(), 1)
        ]
        self._send("NBIRTH", 0, metrics)

    def change(self, seq, alias, value):
        self._send("NDATA", seq, [{"alias": alias, "double_value": value}])

    def _send(self, kind, seq, metrics):
        payload = Payload(timestamp=round(1000 * time.time()), seq=seq, metrics=metrics)
        self.broker.publish(f"spBv1.0/g/{kind}/n", payload.SerializeToString())


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "acl").write_text("topic readwrite #\nuser consumer\ntopic readwrite #\n")
    with (
        Mosquitto(tmp_path, f"acl_file {tmp_path}/acl\nmax_packet_size 2000") as broker,
        Subscriber(broker.port, "benchwatch/#", REBIRTH, username="consumer") as consumer,
    ):
        yield Bench(tmp_path, broker, consumer)


def metric(daemon, name):
    return parse_metrics(daemon._telemetry.exposition.render().decode()).get(name)


def oil(daemon):
    return metric(daemon, "sensor_value.oil.")


@in_loop
async def test_a_reload_keeps_the_aliases(bench):
    async with running(bench.config(SPARKPLUG)) as daemon:
        await until(lambda: metric(daemon, "broker_connected"))
        bench.birth(oil=4.25, rpm=1500)
        await until(lambda: oil(daemon) == 4.25)
        await daemon.reload(lambda: bench.config(f'[sensors.other]\ntopic = "o"\n{SPARKPLUG}'))
        bench.change(1, 1, 0.5)
        await until(lambda: oil(daemon) == 0.5)


@pytest.mark.parametrize("clock", ["arrival", "data"])
@in_loop
async def test_a_lost_connection_ends_held_values_and_aliases(bench, clock):
    async with running(bench.config(SPARKPLUG, clock)) as daemon:
        await until(lambda: metric(daemon, "broker_connected"))
        bench.birth(oil=4.25, rpm=1500)
        for seq in (1, 2):  # under the data clock, one timestamp alone is not believed
            await asyncio.sleep(0.1)
            bench.change(seq, 2, 1500 + seq)
        await until(lambda: oil(daemon) == 4.25)
        daemon.pipeline._intake.silence._floor = 1000  # so that silence cannot be what ends it
        bench.broker.stop()
        await until(lambda: oil(daemon) is None)
        bench.broker.start()
        await until(lambda: metric(daemon, "broker_connected"))
        bench.change(3, 1, 1500)  # since a birth that we missed, alias 1 is the speed
        await until(lambda: metric(daemon, "messages_rejected_total.unknown_alias"))
        assert (oil(daemon), metric(daemon, "sensor_up.oil")) == (None, 0)
        await asyncio.sleep(0.2)
        bench.birth(rpm=1500, oil=4.28)
        await until(lambda: oil(daemon) == 4.28)


@in_loop
async def test_a_birth_is_asked_for_on_each_connection(bench):
    def requests():
        return bench.broker.log.read_text().count(f"'{REBIRTH}'")

    bench.broker.stop()
    with bench.broker.config.open("a") as config:
        config.write("log_type all\n")
    async with asyncio.timeout(20), running(bench.config(SPARKPLUG)):
        await asyncio.sleep(1.2)
        bench.broker.start()
        await until(requests)
        bench.birth(oil=4.25, rpm=1500)
        bench.broker.stop()
        before = requests()
        bench.broker.start()
        await until(lambda: requests() > before)


@pytest.mark.parametrize("clock", ["arrival", "data"])
@in_loop
async def test_a_restart_ends_what_the_old_config_subscribed_to(bench, clock):
    async with running(bench.config(PLAIN + '[sensors.old]\ntopic = "old/+"\n', "data")) as daemon:
        await until(lambda: metric(daemon, "broker_connected"))
    bench.broker.publish("rig/oil", json.dumps({"value": 0, "time": time.time() - 1800}))
    async with running(bench.config(PLAIN, clock)) as daemon:
        await until(lambda: metric(daemon, "broker_connected"))
        await asyncio.sleep(0.1)
        bench.broker.publish("old/a", "1")
        bench.broker.publish("rig/oil", "oops")
        await until(lambda: metric(daemon, "messages_rejected_total.bad_value"))
        backlog = clock == "data"
        assert metric(daemon, "samples_total") == backlog
        assert metric(daemon, "messages_received_total") == 1 + backlog


def allow(bench, rules):
    (bench.folder / "acl").write_text(f"{rules}\nuser consumer\ntopic readwrite #\n")
    bench.broker.reload()


async def operate(daemon, verb, reason=""):
    body = {"id": verb, "time": time.time(), "by": "test", "alarm": "limit.oil", "reason": reason}
    assert json.loads(await daemon.submit(verb, json.dumps(body).encode()))["ok"]


def causes(bench):
    """Of the events for the limit alarm, as a consumer that drops repeats sees them."""
    events = {event["id"]: event for event in bench.heard("events")}.values()
    return [event["cause"] for event in events if event.get("alarm") == "limit.oil"]


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(delivery, "ECHO_WAIT", 0.5)
    monkeypatch.setattr("benchwatch.daemon.service.HEARTBEAT", 0.2)


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
@in_loop
async def test_denied_topics_are_reported_and_events_wait(bench, quick, protocol):
    allow(bench, "topic readwrite #\ntopic deny +/+/diagnosis\ntopic deny +/+/events")
    async with running(bench.config(PLAIN, protocol=protocol)) as daemon:
        await operate(daemon, "disable")
        await operate(daemon, "enable")
        await until(lambda: "/diagnosis" in bench.problem() and "/events" in bench.problem())
        assert (metric(daemon, "outbox_events") >= 2, causes(bench)) == (True, [])
        allow(bench, "topic readwrite #")
        await until(lambda: bench.heard("diagnosis") and not bench.problem())
        await until(lambda: not metric(daemon, "outbox_events"))
        assert causes(bench) == ["disable", "enable"]


@in_loop
async def test_events_that_may_be_written_but_not_read_back_still_go_out(bench, quick):
    allow(bench, "topic write #\ntopic read +/+/status\ntopic read +/+/alarms/+")
    async with running(bench.config(PLAIN, protocol="3.1.1")) as daemon:
        await operate(daemon, "disable")
        await until(lambda: "/events" in bench.problem())
        await operate(daemon, "enable")
        await until(lambda: causes(bench) == ["disable", "enable"])


@in_loop
async def test_an_event_over_the_brokers_size_limit_is_shortened(bench, quick):
    async with running(bench.config(PLAIN)) as daemon:
        await operate(daemon, "disable", reason="x" * 2000)
        await operate(daemon, "enable")
        await until(lambda: causes(bench) == ["disable", "enable"])
        (large,) = (event for event in bench.heard("events") if "omitted" in event)
        assert (large["omitted"], large["state"]) == (["reason"], "out_of_service")
        await until(lambda: "events was shortened" in bench.problem())
        assert metric(daemon, "broker_connects_total") == 1
