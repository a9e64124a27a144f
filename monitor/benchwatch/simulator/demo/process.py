"""Starting and stopping the demo's parts."""

import asyncio
import tempfile
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress

from rich.console import Console

from benchwatch.config import parse_config
from benchwatch.config.profiles import profile_text
from benchwatch.daemon import running
from benchwatch.simulator import Engine
from benchwatch.simulator.demo.controls import EngineControls
from benchwatch.simulator.demo.gateway import Gateway
from benchwatch.simulator.demo.narrator import Narrator
from benchwatch.simulator.demo.script import COMMISSIONING, Script
from benchwatch_adapters.mqtt.client import MqttClient
from benchwatch_adapters.mqtt.embedded import embedded_broker
from benchwatch_adapters.signals import stop_requested


async def run_demo(
    console: Console, settings: Mapping[str, str], seconds: float | None, *, scripted: bool
) -> None:
    """Run for `seconds`, or until SIGINT or SIGTERM. `settings` override the profile's keys."""
    stop, engine = stop_requested(), Engine()
    controls = EngineControls(engine)
    async with AsyncExitStack() as stack:
        own = {
            "BENCHWATCH_STATE_DIR": stack.enter_context(
                tempfile.TemporaryDirectory(prefix="benchwatch-demo-", ignore_cleanup_errors=True)
            ),
            "BENCHWATCH_BROKER__URL": await stack.enter_async_context(embedded_broker()),
            "BENCHWATCH_COMMISSIONING": f"{COMMISSIONING}s",
        }
        config = parse_config(profile_text("engine"), {**settings, **own})
        daemon = await stack.enter_async_context(running(config, controls=controls))
        status = f"benchwatch/{config.bench}/status"
        client = await stack.enter_async_context(MqttClient(config.broker, readings=[status]))
        gateway, narrator = Gateway(engine, client, daemon), Narrator(console, daemon)
        script = Script(controls, gateway, daemon, narrator)
        narrator.welcome()
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in (script.play(scripted), narrator.follow())]
            with suppress(TimeoutError):
                await asyncio.wait_for(stop.wait(), seconds)
            for task in tasks:
                task.cancel()
    narrator.say("The demo is over.")
