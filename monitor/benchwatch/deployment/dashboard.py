"""The provisioned dashboard, with a panel of its own for each fault and sensor of one config."""

import json
import re
import zlib
from collections.abc import Iterator
from copy import deepcopy
from math import isfinite
from typing import Any

from benchwatch.config import Config
from benchwatch.deployment.files import DEPLOY

Panel = dict[str, Any]
GRID_WIDTH = 24
_MAX_UID = 40


def fitted_dashboard(config: Config) -> dict[str, Any]:
    dashboard: dict[str, Any] = json.loads(
        (DEPLOY / "grafana/dashboards/benchwatch.json").read_bytes()
    )
    variables = {variable["name"]: variable for variable in dashboard["templating"]["list"]}
    # Were the bench queried, Grafana would swap one that has no series for another.
    bench = {"type": "custom", "name": "bench", "label": "Bench", "query": config.bench}
    bench_keys = {
        "current": {"text": config.bench, "value": config.bench},
        "allowCustomValue": True,
    }
    panels = [fitted for panel in dashboard["panels"] for fitted in _fitted(panel, config)]
    return dashboard | {
        "uid": _uid(config.bench),
        "title": f"benchwatch: {config.bench}",
        "templating": {"list": [variables["datasource"], bench | bench_keys]},
        "panels": _laid_out(panels),
    }


def _uid(bench: str) -> str:
    uid = f"benchwatch-{bench}"
    return uid if len(uid) <= _MAX_UID else f"{uid[: _MAX_UID - 8]}{zlib.crc32(uid.encode()):08x}"


def _fitted(panel: Panel, config: Config) -> Iterator[Panel]:
    if panel.get("repeat") == "fault":
        yield from (_fault_panel(_copy(panel, name), config, name) for name in config.faults)
    elif panel.get("repeat") == "sensor":
        yield from (_sensor_panel(_copy(panel, name), config, name) for name in config.sensors)
    else:
        yield panel


def _copy(repeated: Panel, name: str) -> Panel:
    """What Grafana would make of a repeated panel for one value."""
    panel: Panel = deepcopy(repeated) | {"title": name}
    variable = panel.pop("repeat")
    del panel["repeatDirection"], panel["maxPerRow"]
    for target in panel["targets"]:
        target["expr"] = target["expr"].replace(f'=~"${variable}"', f'="{name}"')
    return panel


def _fault_panel(panel: Panel, config: Config, name: str) -> Panel:
    fault = config.faults[name]
    _draw_lines(panel, [config.alarm_settings(fault.alarm).raise_at or 1.0])
    return panel | {"description": _as_text(fault.advice)}


def _sensor_panel(panel: Panel, config: Config, name: str) -> Panel:
    sensor, defaults = config.sensors[name], panel["fieldConfig"]["defaults"]
    if sensor.unit:
        defaults["unit"] = f"suffix: {sensor.unit}"
    if sensor.limits:
        _draw_lines(panel, [sensor.limits.low, sensor.limits.high])
    if sensor.states:
        names = {str(index): {"text": state} for index, state in enumerate(sensor.states)}
        defaults["mappings"] = [{"type": "value", "options": names}]
        defaults["custom"]["lineInterpolation"] = "stepAfter"
    if sensor.states or sensor.role == "operating_point":
        del panel["targets"][1:], panel["description"]  # health expects nothing of these
    return panel


def _draw_lines(panel: Panel, levels: list[float]) -> None:
    defaults = panel["fieldConfig"]["defaults"]
    lines = [{"color": "red", "value": level} for level in levels if isfinite(level)]
    steps = [{"color": "text", "value": None}, *lines]
    defaults["thresholds"] = {"mode": "absolute", "steps": steps}
    defaults["custom"]["thresholdsStyle"] = {"mode": "dashed"}


def _as_text(text: str) -> str:
    """A description is Markdown, with $variables."""
    return re.sub(r"[!-+/:-@\[-`{-~]", lambda sign: f"&#{ord(sign[0])};", text)


def _laid_out(panels: list[Panel]) -> list[Panel]:
    """Number the panels, and flow them from left to right."""
    x = y = height = 0
    for number, panel in enumerate(panels, 1):
        size = panel["gridPos"]
        if x + size["w"] > GRID_WIDTH:
            x, y, height = 0, y + height, 0
        panel |= {"id": number, "gridPos": size | {"x": x, "y": y}}
        x, height = x + size["w"], max(height, size["h"])
    return panels
