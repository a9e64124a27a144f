"""`deploy` and `dashboard`: the files that put benchwatch into service."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from benchwatch.cli.console import ConfigPath, console
from benchwatch.cli.outputs import check_output


def deploy(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if it is missing.")],
    force: Annotated[bool, typer.Option("--force", help="Overwrite edited files.")] = False,
) -> None:
    """Write out the systemd, Mosquitto, Prometheus and Grafana files."""
    from benchwatch.deployment.files import write_deploy_files

    for path in write_deploy_files(folder, force):
        console.print(str(path))


def dashboard(
    config: ConfigPath,
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", metavar="JSON", help="Standard output by default."),
    ] = None,
) -> None:
    """Write a Grafana dashboard with the config's units, limits, thresholds and advice."""
    import json

    from benchwatch.config import load_config
    from benchwatch.deployment.dashboard import fitted_dashboard
    from benchwatch_adapters.files import replacing

    text = json.dumps(fitted_dashboard(load_config(config)), indent=2) + "\n"
    if out is None:
        sys.stdout.write(text)
    else:
        check_output(out, overwrite=True, config=config)
        with replacing(out) as aside:
            aside.write_text(text)
