"""Malformed, oversized, late, duplicate and future-dated messages among good ones."""

import json
import random
import time
from collections import Counter

from tests.support.daemon import Rig
from tests.support.firehose import Firehose, packet
from tests.support.plant import CONFIG, Plant, commission

PER_ROW = 50
MALFORMED = (
    b"{",
    b"\xff\xfe\x00",
    b"[" * 5000,
    b'{"time": "yesterday", "pressure": 1}',
    b'{"time": 1e999, "pressure": 1}',
    b"\x1b[2J\nlevel=error",
    b'{"time": [], "pressure": {"a": null}}',
)


def garbage(folder, count, seed=0):
    dice, plant, sent = random.Random(seed), Plant(seed), Counter()

    def bad_message(row):
        kinds = "malformed", "late", "duplicate", "future", "oversized"
        sent[kind := dice.choices(kinds, (250, 250, 250, 249, 1))[0] if sent else "oversized"] += 1
        if kind == "malformed":
            return dice.choice(MALFORMED)
        if kind == "oversized":
            return json.dumps(row | {"time": row["time"] + 5, "pad": "x" * (1 << 20)}).encode()
        # Future dates are scattered, as ones that agreed with each other would be a true jump.
        shift = {"late": -dice.uniform(5, 1e6), "future": dice.uniform(1e3, 1e9)}
        wrong = (
            {"time": row["time"] + shift[kind], "pressure": 0, "temperature": 999}
            if kind in shift
            else {}
        )
        return json.dumps(row | wrong).encode()

    with Rig(folder, CONFIG, "max_queued_messages 0").start() as rig:
        commission(rig, plant)
        started, lines = time.monotonic(), len(rig.daemon.logs())
        rows = plant.rows(count // PER_ROW)
        with Firehose(rig.broker.port) as hose:
            for number, row in enumerate(rows):
                payloads = [json.dumps(row).encode(), *(bad_message(row) for _ in range(PER_ROW))]
                hose.send(b"".join(packet("rig/readings", payload) for payload in payloads))
                if number % 100 == 99:  # overload is another trial
                    rig.wait_for("diagnosis", time=rows[number - 1]["time"])
            hose.settle()
        rig.feed(plant.rows(5))

        for message in rig.consumer.messages[:]:
            assert b"NaN" not in message.payload
            assert b"Infinity" not in message.payload
        steps = [d for d in rig.heard("diagnosis") if d["time"] >= rows[0]["time"] and d["faults"]]
        assert [d["time"] for d in steps[: len(rows)]] == [row["time"] for row in rows]
        assert all(0 <= d["faults"]["filter_blocked"]["present"] <= 1 for d in steps)
        assert not any(d["alarms"] for d in steps)
        metrics = rig.daemon.metrics()
        rejected = sum(v for name, v in metrics.items() if name.startswith("messages_rejected"))
        assert rejected >= sent["malformed"] + sent["oversized"]
        assert metrics["messages_rejected_total.too_large"] == sent["oversized"]
        for kind in ("late", "duplicate", "future"):
            assert metrics[f"samples_discarded_total.{kind}"] == 4 * sent[kind], kind
        lines = len(rig.daemon.logs()) - lines
        assert lines < 120 + (time.monotonic() - started)
        assert rig.daemon.logs("reading_rejected", topic="rig/readings", kind="malformed")
    return (
        f"{sent.total():,} bad messages, each counted; all {len(rows):,} good steps diagnosed at "
        f"their own times, with no NaN and no alarm; {lines} log lines"
    )
