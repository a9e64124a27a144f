"""A report as one HTML file that works offline."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from benchwatch.config import Config
from benchwatch.ui.drawing.document import HtmlShell
from benchwatch.ui.report.summary import Summary
from benchwatch_adapters.files import replacing

# These bound the file's size, whatever the length of the time reported.
MOST_POINTS, MOST_CELLS = 20_000, 300_000
MOST_SPANS = 5_000
MOST_LISTED = 200


def write_page(config: Config, path: Path, title: str, summary: Summary, **parts: object) -> None:
    lists = {key: getattr(summary, key) for key in ("alarms", "labels", "model_changes")}
    data = {
        "summary": replace(summary, **{key: own[:MOST_LISTED] for key, own in lists.items()}),
        "counts": {key: len(own) for key, own in lists.items()},
        "zone": config.log.time_zone or "UTC",
        **parts,
    }
    document = HtmlShell(Path(__file__).parent / "static")
    html = document.self_contained(f"{title} · benchwatch", msgspec.json.encode(data))
    with replacing(path) as aside:
        aside.write_text(html, "utf-8")
