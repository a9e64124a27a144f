"""`benchwatch run` as a real process, with a real Mosquitto and an ordinary consumer."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
import uuid
from contextlib import ExitStack
from pathlib import Path

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.support.mosquitto import Mosquitto, Subscriber

BENCHWATCH = str(Path(sys.executable).with_name("benchwatch"))
PATIENCE = 120  # seconds; a first start compiles, and test workers share the cores


def eventually(look, timeout=PATIENCE):
    """The first true value that `look` returns."""
    deadline = time.monotonic() + timeout
    while not (found := look()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


def strict_json(payload):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON: {payload}")

    return json.loads(payload, parse_constant=refuse)


def parse_metrics(text):
    """{name: value} without the prefix and the bench; other labels follow, as in `state.idle`."""
    return {
        ".".join(
            [s.name.removeprefix("benchwatch_"), *(v for k, v in s.labels.items() if k != "bench")]
        ): s.value
        for family in text_string_to_metric_families(text)
        for s in family.samples
    }


def benchwatch(*arguments, check=True):
    done = subprocess.run([BENCHWATCH, *map(str, arguments)], capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stderr
    return done


class DaemonProcess:
    def __init__(self, config, environment=None, command=(BENCHWATCH,)):
        self.log = config.with_name(f"daemon-{uuid.uuid4().hex[:8]}.log")
        self._command = [*command, "run", str(config), "--log-format", "json"]
        self._environment = {**os.environ, "BENCHWATCH_HTTP__PORT": "0", **(environment or {})}
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self, wait=True):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(self._command, stderr=log, env=self._environment)
        if wait:
            self.url = self.wait_for_log("ready")["page"].rstrip("/")
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def workers(self):
        """The process that learns, if there is one now."""
        return psutil.Process(self.process.pid).children()

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def logs(self, event=None, **fields):
        whole = self.log.read_text().split("\n")[:-1]
        lines = [json.loads(line) for line in whole if line.startswith("{")]
        wanted = {"event": event, **fields} if event else fields
        return [line for line in lines if all(line.get(k) == v for k, v in wanted.items())]

    def wait_for_log(self, event, **fields):
        return self.until(lambda: self.logs(event, **fields))[-1]

    def metrics_text(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self.url}/metrics", timeout=PATIENCE) as response:
            return response.read().decode()

    def metrics(self):
        return parse_metrics(self.metrics_text())

    def wait_for_metric(self, name, holds=bool):
        """All metrics, once `holds` is true of the named one."""
        return self.until(lambda: holds((now := self.metrics()).get(name, 0)) and now)

    def until(self, look):
        """As `eventually`, but it fails at once, with the log, if the daemon has died."""

        def look_while_alive():
            assert self.process.poll() is None, "the daemon died"
            return look()

        try:
            return eventually(look_while_alive)
        except AssertionError as error:
            raise AssertionError(
                f"{error}; the log ends:\n{self.log.read_text()[-3000:]}"
            ) from None


class Rig(ExitStack):
    """A broker, a config that points at it, a daemon not yet started, and a consumer."""

    def __init__(self, folder, config, broker_config="", bench="rig", **daemon_options):
        super().__init__()
        self.prefix = f"benchwatch/{bench}"
        self.broker = self.enter_context(Mosquitto(folder, broker_config))
        self.config = folder / "rig.toml"
        self.write_config(config)
        self.consumer = self.enter_context(
            Subscriber(self.broker.port, f"{self.prefix}/#", client_id="consumer")
        )
        self.daemon = DaemonProcess(self.config, **daemon_options)
        self.callback(self.daemon.kill)

    def write_config(self, text):
        self.config.write_text(text.replace("BROKER", self.broker.url))

    def start(self):
        self.daemon.start()
        self.daemon.wait_for_metric("broker_connected")
        return self

    def send(self, rows, topic="rig/readings"):
        """Publish each row as a JSON object, and return once the broker has them all."""
        for row in rows:
            sent = self.consumer.client.publish(topic, json.dumps(row), qos=1)
        sent.wait_for_publish(PATIENCE)

    def feed(self, rows, topic="rig/readings"):
        """Under the data clock: send, and wait until all but the open step are diagnosed."""
        for start in range(0, len(rows), 500):  # so that no queue in the broker overflows
            part = rows[start : start + 500]
            self.send(part, topic)
            last = rows[start + len(part) - 2]["time"]
            self.wait_for("diagnosis", lambda d, last=last: last <= d["time"] <= rows[-1]["time"])

    def post(self, verb, retain=False, **fields):
        """Send a command without waiting for its reply. Returns its id."""
        body = {"id": uuid.uuid4().hex, "time": time.time(), "by": "test", **fields}
        self.consumer.publish(f"{self.prefix}/commands/{verb}", json.dumps(body), retain=retain)
        return body["id"]

    def reply(self, command_id):
        return self.wait_for("replies", lambda reply: reply["id"] == command_id)

    def command(self, verb, **fields):
        return self.reply(self.post(verb, **fields))

    def heard(self, topic):
        """The documents so far on one of the bench's topics."""
        return [strict_json(p) for p in self.consumer.payloads(f"{self.prefix}/{topic}") if p]

    def wait_for(self, topic, holds=bool, **fields):
        """The first document on the topic, past or to come, that `holds` and has these fields."""
        seen = 0

        def look():
            nonlocal seen
            fresh = self.consumer.messages[seen:]
            seen += len(fresh)
            full = f"{self.prefix}/{topic}"
            documents = (strict_json(m.payload) for m in fresh if m.topic == full and m.payload)
            return next((d for d in documents if fields.items() <= d.items() and holds(d)), None)

        return (
            self.daemon.until(look) if self.daemon.process.returncode is None else eventually(look)
        )

    def hear_only(self, *topics):
        """The consumer is too slow for a diagnosis of every step in a flood."""
        self.consumer.client.unsubscribe(f"{self.prefix}/#")
        self.consumer.client.subscribe([(f"{self.prefix}/{topic}", 1) for topic in topics])

    def forget(self):
        """From now on, `heard` and `wait_for` see only what is new."""
        self.consumer.messages.clear()

    def retained(self):
        """What a consumer that joins now is told: {topic below the bench: document}."""
        marker = f"marker/{uuid.uuid4().hex}"
        with Subscriber(self.broker.port, f"{self.prefix}/#", marker) as newcomer:
            newcomer.publish(marker, "end")
            newcomer.wait_for(lambda message: message.topic == marker)
        return {
            message.topic.removeprefix(f"{self.prefix}/"): strict_json(message.payload)
            for message in newcomer.messages
            if message.retain
        }
