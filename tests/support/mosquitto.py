"""A real Mosquitto on a free loopback port, and an ordinary client to watch it with."""

import getpass
import signal
import socket
import subprocess
import threading
import time

import paho.mqtt.client as paho

from benchwatch_adapters.mqtt.embedded import free_port
from tests.support.needs import program


class Mosquitto:
    """Keeps its port over restarts, and nothing else unless `config` turns persistence on."""

    def __init__(self, folder, config="", anonymous=True):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.log = folder / f"mosquitto-{self.port}.log"
        self.config = self.log.with_suffix(".conf")
        # With `anonymous` None, `config` decides.
        login = "" if anonymous is None else f"allow_anonymous {str(anonymous).lower()}\n"
        self.config.write_text(
            f"user {getpass.getuser()}\nset_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n"
            f"{login}{config}\n"
        )
        self._command = [program("mosquitto"), "-c", str(self.config)]
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self.log.open("a") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        while self._process.poll() is None:
            try:
                socket.create_connection(("127.0.0.1", self.port)).close()
                return
            except ConnectionError:
                time.sleep(0.01)
        raise RuntimeError(f"Mosquitto did not start: {self.log.read_text()}")

    def stop(self):
        if self._process:
            self.resume()
            self._process.terminate()
            self._process.wait()

    def restart(self):
        self.stop()
        self.start()

    def reload(self):
        """Read the ACL again."""
        before = self.log.read_text().count("Reloading config")
        self._process.send_signal(signal.SIGHUP)
        while self.log.read_text().count("Reloading config") == before:
            time.sleep(0.01)

    def hang(self):
        self._process.send_signal(signal.SIGSTOP)

    def resume(self):
        self._process.send_signal(signal.SIGCONT)

    def publish(self, topic, payload, qos=1, retain=False):
        with Subscriber(self.port) as client:
            client.publish(topic, payload, qos, retain)


class Subscriber:
    """Plain paho at QoS 1. It subscribes again after a restart; a `client_id` keeps its session."""

    def __init__(self, port, *topics, client_id="", username=None, password=None):
        self.messages = []
        self._port, self._topics = port, topics
        self._ready = threading.Event()
        self._changed = threading.Condition()
        self.client = paho.Client(
            paho.CallbackAPIVersion.VERSION2, client_id, clean_session=not client_id
        )
        if username:
            self.client.username_pw_set(username, password)
        self.client.reconnect_delay_set(0.05, 0.2)
        self.client.on_connect = self._on_connect
        self.client.on_subscribe = lambda *_: self._ready.set()
        self.client.on_message = self._on_message

    def __enter__(self):
        self.client.connect("127.0.0.1", self._port)
        self.client.loop_start()
        if not self._ready.wait(20):
            self.__exit__()
            raise TimeoutError("the broker did not accept the subscriber")
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def publish(self, topic, payload, qos=1, retain=False):
        self.client.publish(topic, payload, qos, retain).wait_for_publish(20)

    def payloads(self, topic):
        """The payloads so far on a topic or filter."""
        return [m.payload for m in self.messages[:] if paho.topic_matches_sub(topic, m.topic)]

    def wait_for(self, predicate, timeout=20):
        """The first message, past or to come, for which `predicate` holds."""
        deadline, seen = time.monotonic() + timeout, 0
        while True:
            with self._changed:
                if len(self.messages) == seen:
                    self._changed.wait(deadline - time.monotonic())
                fresh = self.messages[seen:]
            seen += len(fresh)
            for message in fresh:
                if predicate(message):
                    return message
            if time.monotonic() > deadline:
                last = [(m.topic, m.payload[:200]) for m in self.messages[-5:]]
                raise TimeoutError(f"no such message among {seen}; the last were {last}")

    def _on_connect(self, client, _userdata, _flags, reason, _properties):
        if self._topics:
            client.subscribe([(topic, 1) for topic in self._topics])
        elif not reason.is_failure:
            self._ready.set()

    def _on_message(self, _client, _userdata, message):
        with self._changed:
            self.messages.append(message)
            self._changed.notify_all()
