"""The whole daemon, as a process behind Mosquitto. Name some parts to run only those."""

import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil

from benchwatch.config import load_config
from benchwatch.config.profiles import profile_text
from benchwatch.learning import Trainer
from benchwatch.simulator import Engine
from tests.benchmarks.common import command_seconds, compile_sources, header, row, run_parts
from tests.support.daemon import BENCHWATCH, Rig, benchwatch
from tests.support.firehose import Firehose, packet
from tests.support.trials.journal import open_store

MB = 1 << 20
BARE_AIOMQTT = """
import asyncio, json, sys, aiomqtt

async def main():
    async with aiomqtt.Client("127.0.0.1", int(sys.argv[1])) as client:
        await client.subscribe("rig/#")
        print(flush=True)
        async for message in client.messages:
            if json.loads(message.payload) is None:
                print(flush=True)

asyncio.run(main())
"""
STOPWATCH = """
import json, sys, time, paho.mqtt.client as paho

def on_message(client, delays, message):
    if not message.retain:
        delays.append(time.time() - (json.loads(message.payload)["time"] // 0.1 + 1) * 0.1)
    if len(delays) == int(sys.argv[2]):
        print(delays)
        client.disconnect()

client = paho.Client(paho.CallbackAPIVersion.VERSION2, userdata=[])
client.on_message = on_message
client.connect("127.0.0.1", int(sys.argv[1]))
client.subscribe("benchwatch/rig/diagnosis")
client.loop_forever()
"""


def cpu_clock(process):
    """To the nanosecond, where /proc/PID/stat counts in hundredths."""
    return time.clock_gettime((~process.pid << 3) | 2)  # as clock_getcpuclockid(3) builds it


def resident(*processes):
    return sum(psutil.Process(each.pid).memory_info().rss for each in processes) / MB


def resident_at_rest(rig):
    """Once any worker has gone, and freed memory has been given back."""
    rig.daemon.until(lambda: not rig.daemon.workers())
    time.sleep(1)
    return resident(rig.daemon.process)


def wide_readings(count, sensors, seed):
    """Each sensor follows two of the five before it."""
    weights, values = np.random.default_rng(sensors), np.random.default_rng(seed)
    readings = values.normal(size=(count, sensors))
    for sensor in range(5, sensors):
        parents = sensor - 1 - weights.choice(5, 2, replace=False)
        readings[:, sensor] += readings[:, parents] @ weights.uniform(-0.7, 0.7, 2)
    return (100 + readings).round(3)


@contextmanager
def wide_rig(sensors, step, cases=3000):
    """A trained daemon on the arrival clock: a topic for each sensor, a fault for each ten."""
    config = [f'bench = "rig"\nstep = {step}\n[broker]\nurl = "BROKER"']
    config += [f'[sensors.s{n}]\ntopic = "rig/s{n}"' for n in range(sensors)]
    config += [
        f'[faults.f{n}]\neffects = {{ s{n} = "low", s{n + 3} = "high" }}'
        for n in range(0, sensors, 10)
    ]
    with (
        tempfile.TemporaryDirectory() as folder,
        Rig(Path(folder), "\n".join(config), "max_queued_messages 0") as rig,
    ):
        table = np.column_stack([1.7e9 + step * np.arange(cases), wide_readings(cases, sensors, 0)])
        header = ",".join(["time", *(f"s{n}" for n in range(sensors))])
        np.savetxt(log := Path(folder, "log.csv"), table, "%.3f", ",", header=header, comments="")
        benchwatch("train", rig.config, log, "--healthy")
        started = time.perf_counter()
        rig.daemon.start()
        rig.ready_seconds = time.perf_counter() - started
        rig.daemon.wait_for_metric("broker_connected")
        rig.wait_for("model")
        yield rig


def bursts(sensors, size):
    """Endless groups of `size` packets, one reading in each."""
    packets = cycle(
        packet(f"rig/s{sensor}", b'{"value": %r}' % value)
        for values in wide_readings(1000, sensors, 1).tolist()
        for sensor, value in enumerate(values)
    )
    while True:
        yield b"".join(islice(packets, size))


def send(rig, sensors, rate, size, seconds):
    groups = list(islice(bursts(sensors, size), round(rate * seconds / size)))
    with Firehose(rig.broker.port) as hose:
        hose.pace(groups, size / rate)
        hose.settle()
    return len(groups) * size


def daemon_rate(rig, *load):
    time.sleep(1.3)
    before = rig.daemon.metrics()
    started = cpu_clock(rig.daemon.process)
    sent = send(rig, *load)
    time.sleep(1.3)
    spent = cpu_clock(rig.daemon.process) - started
    after = rig.daemon.metrics()
    assert after["samples_total"] - before["samples_total"] == sent
    assert after["state.monitoring"]
    return sent / spent


def aiomqtt_rate(rig, *load):
    command = [sys.executable, "-c", BARE_AIOMQTT, str(rig.broker.port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as peer:
        try:
            peer.stdout.readline()
            started = cpu_clock(peer)
            sent = send(rig, *load)
            rig.broker.publish("rig/end", "null")
            peer.stdout.readline()
            return sent / (cpu_clock(peer) - started)
        finally:
            peer.kill()


def throughput():
    loads = {
        "500/s, in bursts of 50": (50, 500, 50, 15),
        "5,000/s, in bursts of 50": (50, 5000, 50, 6),
        "5,000/s, evenly spread": (50, 5000, 1, 6),
        "50,000/s": (50, 50_000, 500, 3),
    }
    with wide_rig(50, step=1.0) as rig:
        send(rig, 50, 500, 50, 3)
        ours = {name: daemon_rate(rig, *load) for name, load in loads.items()}
        rig.daemon.stop()
        for name, load in loads.items():
            ratio = ours[name] / (peer := aiomqtt_rate(rig, *load))
            figures = f"{ours[name]:,.0f} ({ratio:.1f}×)", f"aiomqtt {peer:,.0f}"
            least = 4.2 if name == "5,000/s, in bursts of 50" else 2
            row(
                f"Messages per CPU-second, 50 sensors, {name}",
                *figures,
                f"{least}×",
                ratio >= least,
            )


def latency(seconds=30):
    """Retracting a label makes the learner start again, which keeps it busy."""
    with wide_rig(50, step=0.1, cases=60_000) as rig:
        feeder = threading.Thread(target=send, args=(rig, 50, 500, 50, seconds + 5))
        began = time.time()
        feeder.start()
        time.sleep(3)
        rig.hear_only("model", "replies")
        command = [sys.executable, "-c", STOPWATCH, str(rig.broker.port), str(10 * seconds)]
        stopwatch = subprocess.Popen(command, stdout=subprocess.PIPE)
        started, before = time.time(), rig.daemon.metrics()
        while time.time() - started < seconds:
            version = rig.daemon.metrics()["model_version"]
            label = rig.post("label", faults={}, start=began, end=began + 1)
            rig.wait_for("model", lambda model, v=version: model["version"] > v)
            rig.command("retract", label=label)
            rig.wait_for("model", lambda model, v=version: model["version"] > v + 1)
        after, elapsed = rig.daemon.metrics(), time.time() - started
        feeder.join()
        delays = json.loads(stopwatch.communicate(timeout=10)[0])
    busy = (after["learner_seconds_total"] - before["learner_seconds_total"]) / elapsed
    median, p99 = 1000 * np.percentile(delays, [50, 99])
    what = f"End of a step to a subscriber, 50 sensors at 10 Hz, learner busy {busy:.0%}"
    ours = f"p99 {p99:.1f} ms, median {median:.1f} ms ({len(delays)} steps)"
    row(what, ours, "the step, 100 ms", "p99 ≤ 5 ms", p99 <= 5)


def teach_every_fault(rig):
    engine, now = Engine(seed=1), 1.7e9

    def run(seconds, faults):
        nonlocal now
        names, start = ["time", *engine.sensors], now
        table = np.column_stack([now + np.arange(seconds), engine.run(seconds).readings]).tolist()
        now += seconds
        rig.feed([dict(zip(names, values, strict=True)) for values in table], "engine/readings")
        if faults is not None:
            assert rig.command("label", faults=faults, start=start, end=now - 2)["ok"]

    run(7200, {})
    for fault in engine.faults:
        engine.inject(fault, severity=0.6, ramp=10)
        run(600, {fault: "present"})
        engine.repair(fault)
        run(300, None)
        run(900, {})
    with open_store(rig) as store:
        trainer = Trainer(load_config(rig.config), store)
        while trainer.is_behind():
            time.sleep(0.5)
        rig.wait_for("model", version=store.models.latest())


def footprint():
    def seconds_to_ready():
        rig.daemon.stop()
        started = time.perf_counter()
        rig.daemon.start()
        return time.perf_counter() - started

    config = profile_text("engine").replace("mqtt://localhost:1883", "BROKER")
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), config, bench="engine") as rig:
        teach_every_fault(rig.start())
        with_worker = resident(rig.daemon.process, *rig.daemon.workers())
        at_rest = resident_at_rest(rig)
        rounds = [
            (
                command_seconds(sys.executable, "-c", "import numba")[0],
                command_seconds(BENCHWATCH, "--help")[0],
                seconds_to_ready(),
            )
            for _ in range(5)
        ]
    what = "Resident memory, engine profile, after learning 8 faults"
    row(
        what,
        f"{at_rest:.0f} MB",
        f"with its worker: {with_worker:.0f} MB",
        "≤ 250 MB",
        at_rest <= 250,
    )
    numba, helped, ready = np.min(rounds, axis=0)
    peer = f"`import numba` {numba:.2f} s"
    row("`--help`", f"{helped:.2f} s ({helped / numba:.2f}×)", peer, "< 1×", helped < numba)
    ours = f"{ready:.2f} s ({ready / numba:.1f}×)"
    row("`run` to ready, with a learned model", ours, peer, "≤ 4×", ready <= 4 * numba)


def scaling():
    def measure(sensors):
        with wide_rig(sensors, step=0.1) as rig:
            send(rig, sensors, 10 * sensors, sensors, 2)
            per_step = 1000 * sensors / daemon_rate(rig, sensors, 10 * sensors, sensors, 8)
            memory = resident_at_rest(rig)
            with open_store(rig) as store:
                return per_step, memory, rig.ready_seconds, store.models.size() / 1024

    names = (
        ("CPU per step", "ms"),
        ("Resident memory", "MB"),
        ("Time to ready", "s"),
        ("A model", "kB"),
    )
    for (name, unit), usual, wide in zip(names, measure(20), measure(200), strict=True):
        figures = f"{wide:.1f} {unit} ({wide / usual:.1f}×)", f"20 and 2: {usual:.1f} {unit}"
        most = 300 if name == "Resident memory" else 10 * usual
        target = f"≤ {most} MB" if name == "Resident memory" else "≤ 10×"
        row(f"{name}, 200 sensors and 20 faults at 10 Hz", *figures, target, wide <= most)


if __name__ == "__main__":
    compile_sources()
    header("What", "benchwatch", "Peer or baseline", "Target", "Result")
    run_parts(throughput, latency, footprint, scaling)
