"""What an ordinary consumer sees."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.daemon import PATIENCE, Rig, benchwatch
from tests.support.plant import CONFIG, commission

MANUAL = Path(__file__).parents[3] / "docs/interfaces.md"


def test_a_fault_from_commissioning_to_its_repair(rig, plant):
    rig.write_config(CONFIG.replace('max_age = "10m"', ""))
    rig.start()
    assert rig.wait_for("status")["state"] == "no_data"
    assert rig.wait_for("model")["version"] is None
    commission(rig, plant)
    assert rig.wait_for("diagnosis", state="learning")["faults"] is None
    assert rig.heard("status")[-1]["baseline"] == "assumed"
    assert rig.command("confirm")["ok"]
    status = rig.wait_for("status", baseline="confirmed")
    assert status["time"] < status["valid_until"]

    rig.feed(plant.rows(20, blocked=True))
    alarm = rig.wait_for("alarms/filter_blocked", state="unacked")
    assert alarm["advice"] == "Change the filter."
    assert "pressure" in [evidence["sensor"] for evidence in alarm["evidence"]]
    diagnosis = rig.wait_for("diagnosis", time=plant.time - 2)
    assert "filter_blocked" in diagnosis["alarms"]
    assert (diagnosis["verdict"], diagnosis["suspects"]) == ("fault", [])
    assert diagnosis["faults"]["filter_blocked"]["present"] > 0.9

    done = benchwatch("ack", rig.config, "filter_blocked")
    assert "acked" in done.stdout
    rig.wait_for("alarms/filter_blocked", state="acked")

    assert rig.wait_for("diagnosis", state="no_data", time=plant.time - 1)["faults"] is None
    assert rig.retained()["alarms/filter_blocked"]["state"] == "acked"
    metrics = rig.daemon.metrics()
    assert not [name for name in metrics if name.startswith(("fault_", "sensor_value"))]
    assert metrics["alarm_active.filter_blocked.high"] == 1

    rig.feed(plant.rows(60))
    rig.wait_for("events", alarm="filter_blocked", previous="acked", state="normal")
    assert rig.retained().keys().isdisjoint({"events", "replies"})


def test_commands_are_safe_to_repeat_and_refused_when_stale(rig):
    retained = rig.post("disable", retain=True, alarm="sensor.flow")
    rig.start()
    assert "retained" in rig.reply(retained)["message"]
    assert "retained" in rig.command("disable", retain=True, alarm="sensor.flow")["message"]
    assert (
        "expired" in rig.command("disable", time=time.time() - 400, alarm="sensor.flow")["message"]
    )
    assert "shelve" in rig.command("shelf", alarm="sensor.flow")["message"]
    rig.consumer.publish(f"{rig.prefix}/commands/ack", b"[" * 100_000)
    assert not rig.reply(None)["ok"]
    assert not rig.heard("events")

    first = rig.command("shelve", id="once", alarm="sensor.flow", duration="1s")
    rig.wait_for("events", cause="expired")
    assert rig.daemon.stop() == 0
    queued = rig.post("disable", alarm="sensor.load")
    rig.forget()
    rig.start()
    assert rig.reply(queued)["ok"]
    assert rig.command("shelve", id="once", alarm="sensor.flow", duration="1s") == first
    assert rig.retained()["alarms/sensor.flow"]["state"] == "normal"


def test_the_arrival_clock_ends_steps_itself_and_trusts_no_old_message(tmp_path):
    config = CONFIG.replace('"data"', '"arrival"').replace('step = "1s"', 'step = "100ms"')
    hot = json.dumps({"load": 50, "pressure": 300, "flow": 30, "temperature": 999})
    with Rig(tmp_path, config) as rig:
        rig.start().daemon.stop()
        rig.broker.publish("rig/readings", hot, retain=True)  # and queued, if the session could
        assert (
            rig.start().daemon.wait_for_metric("messages_rejected_total.retained")["samples_total"]
            == 0
        )
        sent = time.time()
        rig.send([{"time": 0, "load": 50, "pressure": 300, "flow": None, "temperature": 80}])
        diagnosis = rig.wait_for("diagnosis", state="learning")
        assert sent <= diagnosis["time"] <= time.time()
        assert diagnosis["missing"] == ["flow"]
        assert diagnosis["verdict"] == "unknown"
        assert diagnosis["unjudged"]["pressure"] == "never seen healthy"


def test_a_subscription_that_is_granted_but_denied_raises_alarms(tmp_path, plant):
    acl = tmp_path / "acl"
    acl.write_text("topic readwrite benchwatch/#\ntopic write rig/#\n")
    config = CONFIG.replace('max_age = "10m"', "").replace('step = "1s"', 'step = "100ms"')
    with Rig(tmp_path, config, f"acl_file {acl}").start() as rig:
        rig.send(plant.rows(10))
        assert "pressure" in rig.wait_for("alarms/sensor.load", state="unacked")["message"]
        first, *_, heartbeat = rig.daemon.until(
            lambda: rig.heard("status")[1:] and rig.heard("status")
        )
        assert heartbeat["state"] == "no_data"
        assert heartbeat["time"] > first["time"]


def test_the_manuals_consumer_stops_on_a_fault_and_on_a_dead_daemon(rig, plant):
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    example = example.replace("cell-3", "rig")
    command = [sys.executable, "-c", example, "127.0.0.1", str(rig.broker.port)]

    def told_after(action):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as consumer:
            try:
                with pytest.raises(subprocess.TimeoutExpired):
                    consumer.wait(1)
                action()
                return consumer.communicate(timeout=PATIENCE)[0].split()[-1]
            finally:
                consumer.kill()

    commission(rig.start(), plant)
    assert told_after(lambda: rig.feed(plant.rows(10, temperature=130))) == "fault"
    rig.forget()
    rig.feed(plant.rows(200))
    rig.wait_for("status", verdict="ok")
    assert told_after(rig.daemon.kill) == "unknown"


@pytest.mark.parametrize("struct", ["Heartbeat", "Diagnosis", "AlarmStatus", "Suspect", "EdgeEdit"])
def test_the_manual_names_every_key(struct):
    from benchwatch.daemon import documents
    from benchwatch.pipeline import events

    keys = (getattr(documents, struct, None) or getattr(events, struct)).__struct_fields__
    assert [key for key in keys if f"`{key}`" not in MANUAL.read_text()] == []
