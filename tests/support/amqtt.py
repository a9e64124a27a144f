"""The demo's broker, amqtt, on a thread of its own, to be used like `Mosquitto`."""

import asyncio
import threading
from concurrent.futures import Future

from benchwatch_adapters.mqtt.embedded import embedded_broker
from tests.support.mosquitto import Mosquitto


class Amqtt:
    publish = Mosquitto.publish

    def __enter__(self):
        started, self._stop = Future(), Future()

        async def serve():
            async with embedded_broker() as url:
                started.set_result(url)
                await asyncio.wrap_future(self._stop)

        self._thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
        self._thread.start()
        self.url = started.result(60)
        self.port = int(self.url.rpartition(":")[2])
        return self

    def __exit__(self, *_):
        self._stop.set_result(None)
        self._thread.join(20)
