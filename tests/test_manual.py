"""The manual's commands, configs and code work as printed."""

import json
import re
import runpy
import shlex
import threading
import time
import tomllib
from contextlib import contextmanager
from pathlib import Path

import pytest
from typer.main import get_command

from benchwatch.cli import COMMANDS, build_app
from benchwatch.config import Config, parse_config, schema
from benchwatch.config.convert import convert
from tests.support.daemon import Rig, benchwatch
from tests.support.rig import pump_rows

ROOT = Path(__file__).parents[1]
PAGES = {p.name: p.read_text("utf-8") for p in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", PAGES[page])


def commands(block):
    """The arguments of each `benchwatch` command in a shell example."""
    lines = block.replace("\\\n", " ").splitlines()
    found = (re.match(r"(?:sudo -u \S+ )?benchwatch ([^&]*)", line) for line in lines)
    return [shlex.split(line[1], comments=True) for line in found if line]


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_configs_and_commands_are_valid(page):
    folder = ROOT if page == "README.md" else ROOT / "docs"
    for target in re.findall(r"\]\((?!http)([^)#]+)", PAGES[page]):
        assert (folder / target).exists(), target
    for text in blocks(page, "toml"):
        keys = tomllib.loads(text)
        convert({"bench": "b", "sensors": {}} | keys, Config)
        if "bench" in keys:
            parse_config(text)
    for words in (words for block in blocks(page, "sh") for words in commands(block)):
        command = get_command(build_app(words))
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("benchwatch", words)


def test_every_command_and_config_key_is_described():
    manual = "".join(PAGES.values())
    assert [
        words for words in COMMANDS if not re.search(rf"(`|benchwatch ){words}\b", manual)
    ] == []
    tables = [kind for kind in vars(schema).values() if hasattr(kind, "__struct_fields__")]
    keys = {key for table in tables for key in table.__struct_fields__}
    assert [key for key in sorted(keys) if not re.search(rf"`\[?{key}\b", manual)] == []


@pytest.mark.parametrize("page", ["diagnosis.md", "method.md", "opinions.md"])
def test_python_examples_run(page, tmp_path):
    (example,) = blocks(page, "python")
    (tmp_path / "example.py").write_text(example, "utf-8")
    runpy.run_path(str(tmp_path / "example.py"))


@contextmanager
def gateway(rig):
    """Sends a pump's readings at 20 Hz. Its filter blocks once the yielded event is set."""
    blocked, stop = threading.Event(), threading.Event()

    def send():
        for speed, pressure, flow, _ in pump_rows(6000).tolist():
            rig.consumer.publish("cell3/ecu", json.dumps({"engine": {"rpm": speed}}), qos=0)
            rig.consumer.publish("cell3/fuel/pressure", pressure - 20 * blocked.is_set(), qos=0)
            rig.consumer.publish("cell3/fuel/flow", flow, qos=0)
            if stop.wait(0.05):
                return

    thread = threading.Thread(target=send)
    thread.start()
    try:
        yield blocked
    finally:
        stop.set()
        thread.join()


def test_from_a_broker_to_the_first_labelled_fault(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHWATCH_COMMISSIONING", "15s")
    (config,) = blocks("your-bench.md", "toml")
    init, check, (run,), confirm, first_fault = map(commands, blocks("your-bench.md", "sh"))
    with Rig(tmp_path, "", bench="cell-3") as rig, gateway(rig) as blocked:

        def local(text):
            return text.replace("mqtt://localhost:1883", rig.broker.url)

        def type_in(lines):
            return "".join(benchwatch(*map(local, words)).stdout for words in lines)

        type_in(init)
        drafted = parse_config(Path(run[1]).read_text("utf-8"))
        assert {s.topic for s in drafted.sensors.values()} == set(
            re.findall(r"cell3/[\w/]+", config)
        )
        Path(run[1]).write_text(local(config))
        type_in(check)
        rig.config.unlink()
        rig.config.symlink_to(run[1])
        rig.daemon.start().wait_for_metric("state.monitoring")
        assert "the baseline is confirmed" in type_in(confirm)
        blocked.set()
        rig.daemon.wait_for_log("alarm", alarm="filter_blocked", cause="raised")
        time.sleep(3)  # the label reaches this far back
        said = type_in(first_fault)
    assert "alarm filter_blocked is acked" in said
    assert "Version 2" in said
