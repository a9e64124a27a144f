"""Starting, reloading, failing and stopping."""

import os
import re
import resource
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.daemon import PATIENCE, Rig, benchwatch, eventually
from tests.support.notify import NotifySocket
from tests.support.plant import CONFIG, commission
from tests.support.trials.journal import check_alarm_chains, check_delivery

NEW_FAULT = '[faults.pump_weak]\neffects = { flow = "low" }\n'
BRITTLE_NETWORK = """
import benchwatch.cli, benchwatch_adapters.mqtt.inbox as inbox
inbox.Inbox.put = lambda *_: 1 / 0
benchwatch.cli.main()
"""
WATCHED_COMPILER = """
import asyncio, os, benchwatch.cli, numba.core.event as event

class Watch(event.Listener):
    on_end = lambda *_: None
    def on_start(self, _):  # loading from the cache takes this lock too
        on_loop = asyncio._get_running_loop() is not None
        os.write(2, b"numba on the loop\\n" if on_loop else b"numba beside it\\n")

event.register("numba:compiler_lock", Watch())
benchwatch.cli.main()
"""
NO_ROOM = """
import resource, benchwatch.cli
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
benchwatch.cli.main()
"""
BREAKABLE_LEARNER = """
import os, benchwatch.learning.trainer as trainer
sound = trainer.teach
trainer.teach = lambda *a: 1 / 0 if os.path.exists(os.environ["BROKEN"]) else sound(*a)
"""


def test_systemd_hears_of_it_without_any_broker(tmp_path):
    with NotifySocket() as manager:
        environment = {"NOTIFY_SOCKET": manager.address, "WATCHDOG_USEC": "400000"}
        with Rig(tmp_path, CONFIG, environment=environment) as rig:
            rig.broker.stop()
            daemon = rig.daemon.start()
            daemon.until(lambda: manager.received().count("WATCHDOG=1") >= 2)
            daemon.reload()
            daemon.until(lambda: manager.received().count("READY=1") == 2)
            assert daemon.stop() == 0
        said = [line.partition("=")[0] for line in manager.received()]
    assert "STATUS" in said
    states = [word for word in said if word not in ("STATUS", "WATCHDOG")]
    assert states == ["READY", "RELOADING", "READY", "STOPPING"]


@pytest.fixture
def watched_rig(tmp_path):
    with Rig(tmp_path, CONFIG, command=(sys.executable, "-c", WATCHED_COMPILER)) as rig:
        yield rig


def compiled_off_the_loop(rig):
    log = rig.daemon.log.read_text()
    return "numba beside it" in log and "numba on the loop" not in log


def test_a_stop_says_offline_and_a_restart_takes_up_the_model_and_the_alarm(watched_rig, plant):
    rig = watched_rig
    commission(rig.start(), plant)
    rig.feed(plant.rows(20, blocked=True))
    libraries = Path(f"/proc/{rig.daemon.process.pid}/maps").read_text()
    assert not re.findall("/(sklearn|pandas|_?polars|scipy/stats|scipy/optimize)", libraries)
    assert rig.daemon.stop() == 0
    assert compiled_off_the_loop(rig)
    retained = rig.retained()
    assert retained["status"]["state"] == retained["diagnosis"]["state"] == "offline"
    assert retained["diagnosis"]["faults"] is None
    rig.wait_for("events", alarm="filter_blocked", cause="raised")

    rig.start().feed(plant.rows(20, blocked=True))
    assert rig.wait_for("diagnosis", time=plant.time - 2)["model"] == retained["model"]["version"]
    rig.feed(plant.rows(60))
    rig.wait_for("events", alarm="filter_blocked", cause="cleared")
    journal = check_delivery(rig)
    assert [e["cause"] for e in journal if e["type"] == "alarm"] == ["raised", "cleared"]
    assert compiled_off_the_loop(rig)

    rig.forget()
    rig.daemon.kill()
    rig.wait_for("status", state="offline")


def test_reload_keeps_a_good_config_and_clears_obsolete_alarms(rig, plant):
    rig.broker.publish(f"{rig.prefix}/alarms/long_gone", '{"state": "unacked"}', retain=True)
    commission(rig.start(), plant)
    for bad, cause in ((CONFIG + "advise = 1", "advise"), (CONFIG.replace('"1s"', '"2s"'), "step")):
        rig.write_config(bad)
        rig.daemon.reload()
        rig.wait_for("status", lambda status, c=cause: c in status["problems"].get("config", ""))
        assert rig.daemon.metrics()["config_ok"] == 0
    rig.feed(plant.rows(10, temperature=130))
    rig.wait_for("alarms/limit.temperature", state="unacked")

    moved = CONFIG.replace("rig/readings", "rig/moved").replace("limits = { high = 120 }", "")
    rig.write_config(moved + NEW_FAULT)
    rig.daemon.reload()
    rig.wait_for("model", lambda model: "pump_weak" in model["faults"])
    rig.feed(plant.rows(20), "rig/moved")
    assert "pump_weak" in rig.wait_for("diagnosis", time=plant.time - 2)["faults"]
    retained = rig.retained()
    assert "alarms/pump_weak" in retained
    assert retained.keys().isdisjoint({"alarms/limit.temperature", "alarms/long_gone"})
    assert retained["status"]["problems"] == {}


def test_an_alarm_outlasts_the_renaming_of_its_fault_and_sensor(rig, plant):
    commission(rig.start(), plant)
    rig.feed(plant.rows(30, blocked=True))
    rig.wait_for("alarms/filter_blocked", state="unacked")
    renamed = CONFIG.replace("filter_blocked]", 'clog]\nrenamed_from = "filter_blocked"')
    rig.write_config(re.sub(r'(?<!field = ")pressure', "p_fuel", renamed))
    rig.daemon.reload()
    rig.wait_for("model", lambda model: {"clog", "p_fuel"} <= set(model["nodes"]))
    rig.feed(plant.rows(60, blocked=True))
    assert rig.wait_for("diagnosis", time=plant.time - 2)["alarms"] == ["clog"]
    alarms = [(e["alarm"], e["cause"]) for e in rig.heard("events") if e["type"] == "alarm"]
    assert [cause for alarm, cause in alarms if alarm == "clog"] == ["renamed"]


def test_the_death_of_the_network_thread_ends_the_process(tmp_path):
    with Rig(tmp_path, CONFIG, command=(sys.executable, "-c", BRITTLE_NETWORK)).start() as rig:
        rig.send([{}])
        assert rig.daemon.process.wait(PATIENCE) == 1
        assert "ZeroDivisionError" in rig.daemon.log.read_text()
        rig.wait_for("status", state="offline")


def test_a_second_daemon_is_refused_by_name_and_disturbs_nothing(rig):
    rig.start()
    second = benchwatch("run", rig.config, check=False)
    assert second.returncode == 1
    assert f"bench rig (process {rig.daemon.process.pid})" in second.stderr
    assert rig.daemon.metrics()["broker_connects_total"] == 1
    assert "offline" not in [status["state"] for status in rig.heard("status")]


@pytest.mark.parametrize(("trouble", "code"), [("max_bta", 2), ("port", 1), ("damaged", 1)])
def test_a_start_that_fails_names_the_cause(rig, trouble, code):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        extra = "[network]\nmax_bta = 1" if trouble == "max_bta" else ""
        rig.write_config(f"{CONFIG}{extra}\n[http]\nport = {taken.getsockname()[1]}")
        database = rig.config.with_suffix(".state") / "benchwatch.db"
        if trouble == "damaged":
            database.parent.mkdir()
            database.write_bytes(b"not a database" * 1000)
        done = benchwatch("run", rig.config, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (code, 1), done.stderr
    assert trouble in done.stderr
    assert trouble != "damaged" or database.read_bytes() == b"not a database" * 1000


def test_a_full_disk_leaves_diagnosis_running_and_says_so(rig, plant):
    def limit_files(size):
        limit = size, resource.RLIM_INFINITY
        resource.prlimit(rig.daemon.process.pid, resource.RLIMIT_FSIZE, limit)

    commission(rig.start(), plant)
    limit_files(0)  # every write fails, to the log as well
    rig.feed(plant.rows(20, blocked=True))
    rig.wait_for("alarms/filter_blocked", state="unacked")
    rig.wait_for("events", alarm="filter_blocked", cause="raised")
    rig.wait_for("status", lambda status: "disk is full" in status["problems"].get("store", ""))
    reply = rig.command("ack", alarm="filter_blocked")
    assert not reply["ok"]
    assert "not stored" in reply["message"]
    rig.wait_for("events", cause="ack")
    assert rig.daemon.metrics()["store_up"] == 0

    limit_files(resource.RLIM_INFINITY)
    rig.feed(plant.rows(5, blocked=True))
    rig.daemon.wait_for_metric("store_up")
    assert check_alarm_chains(check_delivery(rig))["filter_blocked"] == "acked"
    assert len({event["id"] for event in rig.heard("events")}) == len(rig.heard("events"))


def test_with_no_room_at_all_it_starts_and_diagnoses_and_its_stop_says_what_is_lost(rig, plant):
    commission(rig.start(), plant)
    assert rig.daemon.stop() == 0
    rig.forget()
    command = sys.executable, "-c", NO_ROOM, "run", rig.config
    environment = os.environ | {"BENCHWATCH_HTTP__PORT": "0"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as daemon:
        try:
            rig.wait_for("status", lambda status: status["state"] == "no_data")
            rows = iter(plant.rows(6000, blocked=True))
            while not rig.heard("events"):
                rig.send([next(rows)])
                time.sleep(0.02)
            rig.wait_for("alarms/filter_blocked", state="unacked")
        finally:
            daemon.terminate()
        assert "are lost" in daemon.communicate()[1].splitlines()[-1]
    assert daemon.returncode == 1


def test_a_failing_learner_is_loud_and_stops_nothing(tmp_path, plant):
    broken = tmp_path / "broken"
    (tmp_path / "sitecustomize.py").write_text(BREAKABLE_LEARNER)  # so that the worker has it too
    path = os.pathsep.join([str(tmp_path), *sys.path])
    with Rig(tmp_path, CONFIG, environment={"BROKEN": str(broken), "PYTHONPATH": path}) as rig:
        commission(rig.start(), plant)
        broken.touch()
        rig.feed(plant.rows(40))
        assert rig.command("label", faults={}, start=plant.time - 40, end=plant.time - 2)["ok"]
        rig.wait_for("status", lambda s: "ZeroDivisionError" in s["problems"].get("learner", ""))
        assert "in draft" in rig.daemon.wait_for_log("failing", part="learner")["exception"]
        assert rig.daemon.metrics()["learner_up"] == 0
        start = plant.time
        rig.feed(plant.rows(40, blocked=True))
        rig.wait_for("alarms/filter_blocked", state="unacked")
        cases = rig.heard("model")[-1]["cases"]
        faults = {"filter_blocked": "present"}
        assert rig.command("label", faults=faults, start=start, end=plant.time - 2)["ok"]
        broken.unlink()
        rig.wait_for("model", lambda model: model["cases"] > cases)
        rig.daemon.wait_for_metric("learner_up")


def test_a_killed_worker_is_replaced_and_none_outlives_the_daemon(tmp_path, plant):
    with Rig(tmp_path, CONFIG).start() as rig:
        rig.feed(plant.rows(700))
        rig.daemon.until(rig.daemon.workers)[0].kill()
        rig.wait_for("status", lambda s: "process ended" in s["problems"].get("learner", ""))
        rig.wait_for("model", lambda model: model["cases"] > 0)
        assert rig.daemon.wait_for_metric("learner_up")["learner_seconds_total"] > 0.1
        (worker,) = rig.daemon.workers()
        rig.daemon.kill()
        eventually(lambda: has_ended(worker))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True
