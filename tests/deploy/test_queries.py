"""Every query of the dashboards and rules, on a real Prometheus that scrapes the demo."""

import json
import os
import re
import shutil
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import ExitStack
from itertools import product
from pathlib import Path

from benchwatch.config import parse_config
from benchwatch.config.profiles import profile_text
from benchwatch.deployment.dashboard import fitted_dashboard
from benchwatch.deployment.files import DEPLOY
from benchwatch_adapters.mqtt.embedded import free_port
from tests.support.daemon import BENCHWATCH, eventually
from tests.support.needs import program

CONFIG = parse_config(profile_text("engine"))
RULES = DEPLOY / "prometheus/benchwatch.rules.yml"
VARIABLES = {
    "$bench": CONFIG.bench,
    "$fault": "filter_blocked",
    "$sensor": "fuel_flow",
    "$__rate_interval": "5s",
    "$__range": "5m",
}


class Stage(ExitStack):
    """The demo, and a Prometheus with the shipped config at a faster pace."""

    def start(self, folder: Path):
        prometheus, page, self._port = program("prometheus"), free_port(), free_port()
        settings = (DEPLOY / "prometheus/prometheus.yml").read_text()
        for old, new in (":9478", f":{page}"), ("5s", "250ms"), ("cell-3", CONFIG.bench):
            settings = settings.replace(old, new)
        (folder / "prometheus.yml").write_text(settings)
        shutil.copy(RULES, folder)
        listen = f"--web.listen-address=127.0.0.1:{self._port}"
        self._run(
            folder, prometheus, "--config.file=prometheus.yml", "--storage.tsdb.path=db", listen
        )
        self.demo = self._run(folder, BENCHWATCH, "demo", "--port", str(page))

    def _run(self, folder, *command):
        environment = os.environ | {"TMPDIR": str(folder)}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.terminate)
        return process

    def ask(self, endpoint, **parameters):
        url = (
            f"http://127.0.0.1:{self._port}/api/v1/{endpoint}?{urllib.parse.urlencode(parameters)}"
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
            return json.load(response)["data"]

    def query(self, expression, at=None, instant=True):
        for name, value in VARIABLES.items():
            expression = expression.replace(name, value)
        at = at or time.time()
        if instant:
            return self.ask("query", query=expression, time=at)["result"]
        return self.ask("query_range", query=expression, start=at - 60, end=at, step=1)["result"]

    def wait_for(self, expression):
        def look():
            time.sleep(0.2)
            try:
                return self.query(expression)
            except urllib.error.URLError:  # still starting
                return None

        return eventually(look)


def targets(dashboard):
    return [(panel, target) for panel in dashboard["panels"] for target in panel.get("targets", ())]


def test_every_query_finds_data_and_a_dead_daemon_shows(tmp_path):
    provisioned = json.loads((DEPLOY / "grafana/dashboards/benchwatch.json").read_bytes())
    alarm = 'ALERTS{alertname="BenchwatchAlarm", alarm="filter_blocked", alertstate="firing"}'
    with Stage() as stage:
        stage.start(tmp_path)
        stage.wait_for("count_over_time(benchwatch_fault_probability[1m]) > 4")
        alive = stage.wait_for(alarm)[0]["value"][0]
        stage.demo.kill()
        for panel, target in targets(provisioned) + targets(fitted_dashboard(CONFIG)):
            found = stage.query(target["expr"], alive, target.get("instant", False))
            # Nothing drifts in the demo.
            assert found or "_trend_" in target["expr"], f"{panel['title']}: {target['expr']}"
            for label in re.findall(r"{{(\w+)}}", target["legendFormat"]):
                assert all(label in series["metric"] for series in found)
        for variable in provisioned["templating"]["list"][1:]:
            selector, label = re.fullmatch(
                r"label_values\((.*), (\w+)\)", variable["query"]
            ).groups()
            assert VARIABLES[f"${label}"] in {
                s["metric"][label] for s in stage.query(selector, alive)
            }
        for metric in set(re.findall(r"\b(?:benchwatch|process)_\w+", RULES.read_text())):
            assert stage.query(metric, alive), metric
        rules = [rule for group in stage.ask("rules")["groups"] for rule in group["rules"]]
        assert {rule["health"] for rule in rules} == {"ok"}

        stage.wait_for(f'ALERTS{{alertname="BenchwatchDown", bench="{CONFIG.bench}"}}')
        shown = []
        for panel, at in product(provisioned["panels"][:2], (alive, None)):
            names = panel["fieldConfig"]["defaults"]["mappings"][0]["options"]
            shown.append(names[stage.query(panel["targets"][0]["expr"], at)[0]["value"][1]]["text"])
        assert shown == ["fault", "unknown", "monitoring", "offline"]
        assert stage.query(alarm)
