"""Too much at once, and a great deal over time."""

import json
import threading
import time

from tests.support.daemon import Rig
from tests.support.firehose import Firehose, packet
from tests.support.plant import CONFIG, Plant, commission

MB = 1 << 20
STEPS = 10  # in a message; with fewer, Mosquitto could not deliver ten times too many
BURST = 100  # messages
RESIDENT = "process_resident_memory_bytes"


def packets(rows):
    return b"".join(packet("rig/readings", json.dumps(row).encode()) for row in rows)


def batches(plant, count, padding):
    """A function that gives `count` more messages at each call, each of `STEPS` steps."""
    messages = []
    for _ in range(count):
        rows = plant.rows(STEPS)
        fields = {name: [row[name] for row in rows] for name in rows[0]}
        messages.append(fields | {"time": 10**9, "pad": "x" * padding})
    plant.time -= count * STEPS
    template = packets(messages).replace(b"%", b"%%").replace(b"1000000000", b"%d")

    def following():
        start, plant.time = int(plant.time), plant.time + count * STEPS
        return template % tuple(range(start, int(plant.time), STEPS))

    return following


def sustained_rate(rig, hose, data, count):
    done, started = rig.daemon.metrics()["steps_total"] + count * STEPS, time.monotonic()
    hose.send(data)
    rig.daemon.wait_for_metric("steps_total", lambda steps: steps >= done - 1)
    return count / (time.monotonic() - started)


def overload(folder, seconds, padding, least_ratio=0):
    """With more `padding` fewer messages fill the queue, which is then sooner empty again."""
    config = CONFIG.replace("\nfield =", "\ninterval = 1\nfield =")
    plant, stop, sent = Plant(), threading.Event(), 0

    def bursts():
        nonlocal sent
        while not stop.is_set():
            sent += BURST
            yield following()

    with Rig(folder, config, "max_queued_messages 0") as rig, Firehose(rig.broker.port) as hose:
        commission(rig.start(), plant)
        rig.hear_only("replies", "status")
        following = batches(plant, BURST, padding)
        sample = b"".join(following() for _ in range(2 * seconds))
        rate = sustained_rate(rig, hose, sample, 2 * seconds * BURST)
        calm, waits, memory, began = rig.daemon.metrics(), [], [], time.monotonic()
        thread = threading.Thread(target=hose.pace, args=(bursts(), BURST / (11 * rate)))
        thread.start()
        try:
            rig.wait_for("status", lambda status: "intake" in status["problems"])
            while time.monotonic() - began < seconds or len(waits) < 2:
                asked = time.monotonic()
                assert rig.command(("disable", "enable")[len(waits) % 2], alarm="sensor.flow")["ok"]
                waits.append(time.monotonic() - asked)
                memory.append(rig.daemon.metrics()[RESIDENT])
        finally:
            stop.set()
            thread.join()
        received = calm["messages_received_total"] + sent
        rig.daemon.wait_for_metric("messages_received_total", lambda count: count == received)
        offered = sent / (time.monotonic() - began)
        rig.daemon.wait_for_log("recovered", part="intake")
        end = rig.daemon.wait_for_metric("queue_messages", lambda waiting: not waiting)
    dropped, growth = end["messages_dropped_total.overflow"], (max(memory) - calm[RESIDENT]) / MB
    assert (end["samples_total"] - calm["samples_total"]) / (4 * STEPS) + dropped == sent
    assert growth < 100
    assert offered >= least_ratio * rate, (offered, rate)
    return (
        f"{offered:,.0f} messages/s of {STEPS} steps each, where it sustains {rate:,.0f} "
        f"({offered / rate:.1f} times); memory +{growth:.0f} MB; all {dropped:,.0f} drops counted; "
        f"{len(waits)} commands answered, the slowest in {max(waits):.2f} s"
    )


def endurance(folder, steps, max_mb):
    """Steps of one second, with a labelled fault of a minute in every 10,000."""
    config = f"{CONFIG}\n[history]\nmax_mb = {max_mb}\nkeep = '365d'\n"
    plant, memory, sizes = Plant(), [], []
    with Rig(folder, config, "max_queued_messages 0").start() as rig:
        commission(rig, plant)
        rig.hear_only("replies")
        state = rig.config.with_suffix(".state")
        with Firehose(rig.broker.port) as hose:
            for part in range(1, steps // 10_000 + 1):
                # A full store keeps only the last few thousand cases to be labelled.
                health, fault = plant.rows(8_000), plant.rows(60, blocked=True)
                hose.send(packets(health + fault + plant.rows(1_940)))
                metrics = rig.daemon.wait_for_metric(
                    "steps_total", lambda n, p=part: n > p * 10_000
                )
                span = {"start": fault[0]["time"], "end": fault[-1]["time"]}
                reply = rig.command("label", faults={"filter_blocked": "present"}, **span)
                assert reply["ok"], reply["message"]
                memory.append(metrics[RESIDENT] / MB)
                sizes.append(sum(file.stat().st_size for file in state.glob("*.db*")) / 1e6)
        assert metrics["alarms_raised_total.filter_blocked"] >= steps // 10_000
        assert metrics["messages_dropped_total.overflow"] == metrics["store_failures_total"] == 0
    third = len(memory) // 3
    early, late = max(memory[third : 2 * third]), max(memory[2 * third :])
    assert late - early < 10, memory
    assert max(sizes) <= max_mb, sizes
    return (
        f"{steps / 86400:.1f} days at 1 Hz; memory {early:.0f} MB in the second third and "
        f"{late:.0f} MB in the last; the store at most {max(sizes):.1f} MB of {max_mb} MB"
    )
