"""SIGKILL at random moments, while the daemon learns and alarms."""

import random
import sqlite3
import time
from contextlib import closing

from tests.support.daemon import Rig
from tests.support.plant import CONFIG, Plant, commission
from tests.support.trials.journal import check_alarm_chains, check_delivery, open_store


def is_acked_in(journal, reply):
    """Either this ack was journalled, or it found the alarm acked already."""
    history = [event for event in journal if event.get("alarm") == "filter_blocked"]
    before = [event["state"] for event in history if event["time"] <= reply["time"]]
    return any(event["by"] == reply["id"] for event in history) or before[-1] == "acked"


def kills(folder, count, seed=0):
    dice, plant, labels, acks = random.Random(seed), Plant(seed), {}, []

    def work(seconds):
        """Health, a fault and its repair, each labelled, and an ack of the alarm."""
        end = time.monotonic() + seconds
        while True:
            blocked = dice.random() < 0.4
            rows = plant.rows(40, blocked)
            rig.send(rows)
            faults = {"filter_blocked": "present"} if blocked else {}
            span = {"start": rows[0]["time"], "end": plant.time - 1}
            labels[rig.post("label", faults=faults, **span)] = span
            acks.append(name := f"ack-{len(acks)}")
            rig.post("ack", id=name, by=name, alarm="filter_blocked")
            time.sleep(max(0, min(dice.uniform(0, 0.1), end - time.monotonic())))
            if time.monotonic() >= end:
                return

    with Rig(folder, CONFIG, "max_queued_messages 0").start() as rig:
        commission(rig, plant)
        rig.feed(plant.rows(20, blocked=True))
        acks.append(rig.command("ack", id="first", by="first", alarm="filter_blocked")["id"])
        for kill in range(count):
            if kill % 4 == 0:  # a worker takes a while to start, so let it get to its rounds
                version = rig.daemon.wait_for_metric("model_version")["model_version"]
                while rig.daemon.metrics()["model_version"] == version:
                    work(0.1)
                    time.sleep(0.4)
            work(dice.uniform(0, 2))
            for worker in rig.daemon.workers() if kill % 8 == 4 else ():
                worker.kill()
                work(0.5)
            if kill % 5 == 2:  # in the middle of a start, too
                rig.daemon.kill()
                rig.daemon.start(wait=False)
                time.sleep(dice.uniform(0, 1.5))
            rig.daemon.kill()
            with open_store(rig) as store, closing(sqlite3.connect(store.path)) as database:
                assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            rig.daemon.start()
        rig.command("ack", alarm="filter_blocked")  # answered after all that came before
        journal = check_delivery(rig)
        check_alarm_chains(journal)
        answered = {reply["id"]: reply for reply in rig.heard("replies") if reply["ok"]}
        with open_store(rig) as store:
            assert {label.id for label in store.labels.all()} >= answered.keys() & set(labels)
            versions, history = store.models.active(), store.history
            # Rightly refused: a label of the last second of history, which a kill loses, and one
            # that is far ahead of its readings, which come much faster than real time.
            for name in (refused := labels.keys() - answered.keys()):
                message, span = rig.reply(name)["message"], labels.pop(name)
                is_lost = not history.count(history.live, *span.values())
                assert "in the future" in message or ("no case" in message and is_lost), message
        assert len(refused) < len(labels)
        replies = [answered[name] for name in acks]
        done = [reply for reply in replies if reply["message"].endswith("is acked")]
        assert done
        assert all(is_acked_in(journal, reply) for reply in done)
        repeats = len(rig.heard("events")) - len({event["id"] for event in rig.heard("events")})
    return (
        f"{count + (count + 2) // 5} kills; the store opened each time; {len(labels)} labels and "
        f"{len(done)} acks answered and kept, and {len(refused)} labels refused with a reason; "
        f"{versions} model versions; {len(journal)} events "
        f"delivered in order, {repeats} repeated with the same id"
    )
