"""A broker that is absent at the start, restarts, hangs, and forgets everything."""

import json
import time
import uuid

from tests.support.daemon import Rig
from tests.support.plant import CONFIG, Plant
from tests.support.trials.journal import check_alarm_chains, check_delivery, open_store


def outages(folder, restarts):
    config = CONFIG.replace("[broker]", "[broker]\nkeepalive = 1")
    persistence = f"persistence true\npersistence_location {folder}/"  # for the consumer's session
    plant, verbs = Plant(), []

    def make_event():
        """Through the store, as the CLI does, which needs no broker."""
        verbs.append(verb := ("disable", "enable")[len(verbs) % 2])
        body = {"id": uuid.uuid4().hex, "time": time.time(), "by": "trial", "alarm": "sensor.flow"}
        with open_store(rig) as store:
            ticket = store.inbox.submit(verb, json.dumps(body).encode())
            assert json.loads(rig.daemon.until(lambda: store.inbox.reply(ticket)))["ok"]

    def check_resumed():
        rig.daemon.wait_for_metric("broker_connected")
        rig.daemon.until(rig.consumer.client.is_connected)
        rig.feed(plant.rows(20))

    with Rig(folder, config, persistence) as rig:
        rig.broker.stop()
        rig.daemon.start()
        make_event()
        assert not rig.daemon.metrics()["broker_connected"]
        rig.broker.start()
        check_resumed()
        for _ in range(restarts):
            rig.broker.stop()
            make_event()
            rig.broker.start()
            check_resumed()
        rig.broker.hang()
        make_event()
        rig.daemon.wait_for_metric("broker_connected", lambda connected: not connected)
        make_event()
        rig.broker.resume()
        check_resumed()

        rig.feed(plant.rows(20, temperature=130.0))
        rig.wait_for("events", alarm="limit.temperature", state="unacked")
        journal = check_delivery(rig)
        assert [event["cause"] for event in journal if event.get("by") == "trial"] == verbs
        states = check_alarm_chains(journal)

        connects = rig.daemon.metrics()["broker_connects_total"]
        rig.broker.stop()
        (folder / "mosquitto.db").unlink()
        rig.broker.start()
        rig.daemon.wait_for_metric("broker_connects_total", lambda count: count > connects)
        alarms = {f"alarms/{name}": states[name] for name in ("sensor.flow", "limit.temperature")}
        wanted = {"status", "diagnosis", *alarms}
        retained = rig.daemon.until(lambda: (now := rig.retained()).keys() >= wanted and now)
        assert retained["status"]["state"] != "offline"
        assert {topic: retained[topic]["state"] for topic in alarms} == alarms
        assert retained.keys().isdisjoint({"events", "replies"})
    return (
        f"resumed after an absence, {restarts} restarts and a hang; {len(journal)} events in "
        "order; retained state put back into a broker that had lost it"
    )
