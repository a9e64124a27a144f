"""What happens to the engine in the demo. The daemon is told nothing but readings and labels."""

import math
import time

import msgspec

from benchwatch.daemon import Daemon
from benchwatch.simulator.demo.controls import SENSOR_ERROR, EngineControls
from benchwatch.simulator.demo.gateway import Gateway
from benchwatch.simulator.demo.narrator import Narrator

COMMISSIONING = 3600  # seconds of engine time, as are the next two
PATIENCE = 300
LINGER = 30
HURRIED, WATCHABLE = 600, 10  # times real time
FAULTS = {"filter_blocked": "fuel", "scavenge_pump_damaged": "oil"}
# The engine's own programme idles for minutes on end, and at idle most faults hardly show.
UNDER_LOAD = (2400, 60), (2000, 50), (2600, 70), (2200, 65)


class Script:
    def __init__(
        self, engine: EngineControls, gateway: Gateway, daemon: Daemon, narrator: Narrator
    ):
        self._engine, self._gateway, self._daemon = engine, gateway, daemon
        self._say = narrator.say

    async def play(self, with_faults: bool) -> None:
        await self._commission()
        if with_faults:
            self._engine.waiting = "The buttons wait while the demo shows faults of its own"
            episodes = [await self._episode(*each) for each in FAULTS.items()]
            self._say("Injecting an instrument's error, of which the config says nothing:")
            self._say("the engine is sound, but its oil pressure reads 20% low.")
            await self._break_and_repair(SENSOR_ERROR, "unexplained")
            self._say("Labelling both faults, as an operator would. The network learns them.")
            for episode in episodes:
                await self._daemon.submit("label", msgspec.json.encode(episode))
        self._engine.waiting = None
        self._say(f"Your turn: inject faults at {self._daemon.url} (Ctrl-C stops the demo).")
        await self._gateway.run(math.inf, WATCHABLE)

    async def _commission(self) -> None:
        gateway, pipeline = self._gateway, self._daemon.pipeline
        await gateway.connect(head_start=COMMISSIONING)
        self._say(f"Commissioning: a healthy hour of changing speed and load, at {HURRIED}×.")
        await gateway.run(COMMISSIONING, HURRIED)
        gateway.cycle = UNDER_LOAD
        self._say(f"Learning (a first run also compiles). The engine runs on at {WATCHABLE}×.")
        await gateway.run(math.inf, WATCHABLE, lambda: pipeline.status.state == "monitoring")
        await gateway.run(LINGER / 2, WATCHABLE)

    async def _episode(self, fault: str, system: str) -> dict[str, object]:
        """Returns the label command that says what happened."""
        self._say(f"Injecting a fault in the {system} system: {fault}")
        start, end = self._gateway.time, await self._break_and_repair(fault, fault)
        stamp = {"id": f"demo-{fault}", "time": time.time(), "by": "demo"}
        return {**stamp, "faults": {fault: "present"}, "start": start, "end": end}

    async def _break_and_repair(self, fault: str, alarm: str) -> float:
        """Returns the time of the last faulty step."""
        gateway, pipeline = self._gateway, self._daemon.pipeline
        self._engine.inject(fault)
        await gateway.run(PATIENCE, WATCHABLE, until=lambda: pipeline.alarms[alarm].active)
        await gateway.run(LINGER, WATCHABLE)
        self._say(f"Repairing {fault}")
        self._engine.repair(fault)
        end = gateway.time - 1
        await gateway.run(PATIENCE, WATCHABLE, until=lambda: not pipeline.alarms[alarm].active)
        await gateway.run(LINGER / 2, WATCHABLE)
        return end
