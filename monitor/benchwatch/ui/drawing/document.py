"""The HTML shell that loads the scripts and styles, from a server or from within itself."""

import base64
import hashlib
import json
from collections.abc import Callable
from html import escape
from pathlib import Path

_STATIC = Path(__file__).parent / "static"
_LIBRARIES = (  # in order of dependence
    "uplot/uPlot.min.css",
    "uplot/uPlot.iife.min.js",
    *(f"d3-{part}/d3-{part}.min.js" for part in ("dispatch", "quadtree", "timer", "force")),
)
MEDIA_TYPES = {
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}


class HtmlShell:
    """The shared files and those in `own`, whose main.js starts. Modules import by file stem."""

    def __init__(self, own: Path) -> None:
        self._libraries = [_STATIC / "vendor" / name for name in _LIBRARIES]
        self._modules = [*_STATIC.glob("vendor/*/*.mjs"), *_STATIC.glob("*.js"), *own.glob("*.js")]
        self._styles = [*sorted(_STATIC.glob("*.css")), *sorted(own.glob("*.css"))]
        files = [*self._libraries, *self._modules, *self._styles, _STATIC / "icon.svg"]
        self.files = {path.name: path for path in files}

    def served(self, title: str) -> str:
        """For a server that has `files` under static/."""
        return self._html(title, lambda path: f"./static/{path.name}", "'self'", "")

    def self_contained(self, title: str, data: bytes) -> str:
        """One file, with JSON `data` in the element #data and the libraries' licences."""
        text = data.decode().replace("<", "\\u003c")
        licences = "\n".join(
            f"{path.parent.name}\n{path.read_text('utf-8')}"
            for path in sorted(_STATIC.glob("vendor/*/LICENSE"))
        )
        extra = (
            f'<script id="data" type="application/json">{text}</script>'
            f'<template id="licences">{escape(licences)}</template>'
        )
        return self._html(title, _data_url, "data:", extra)

    def _html(self, title: str, url: Callable[[Path], str], source: str, extra: str) -> str:
        imports = json.dumps({"imports": {path.stem: url(path) for path in sorted(self._modules)}})
        digest = base64.b64encode(hashlib.sha256(imports.encode()).digest()).decode()
        policy = f"default-src {source}; script-src {source} 'sha256-{digest}'; base-uri 'none'"
        links = "\n".join(
            f'<link rel="stylesheet" href="{url(path)}">'
            if path.suffix == ".css"
            else f'<script src="{url(path)}"></script>'
            for path in [*self._libraries, *self._styles]
        )
        return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<link rel="icon" href="{url(self.files["icon.svg"])}">
<script type="importmap">{imports}</script>
{links}
<script type="module" src="{url(self.files["main.js"])}"></script>
<body><noscript>This page needs JavaScript.</noscript><div id="app"></div>{extra}</body>
</html>
"""


def _data_url(path: Path) -> str:
    content = base64.b64encode(path.read_bytes()).decode()
    return f"data:{MEDIA_TYPES[path.suffix]};charset=utf-8;base64,{content}"
