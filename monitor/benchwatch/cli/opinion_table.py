"""The table that `train --second-opinions` prints."""

from benchwatch.cli.console import console, print_table
from benchwatch_bn.opinions.panel.panel import NETWORK, Panel, Standing

_HEADER = "opinion accuracy log-loss calibration answered weight time rows inputs"


def print_comparison(panel: Panel) -> None:
    console.print("On held-out runs (calibration: mean gap between confidence and accuracy):")
    print_table(_HEADER.split(), map(_cells, panel.comparison))
    if panel.weights[NETWORK] == 1:
        console.print(
            "No opinion improves on the network across runs, which takes three runs of a "
            "condition to show: each is published, but has no weight."
        )


def _cells(line: Standing) -> list[str]:
    scores = line.accuracy, line.log_loss, line.calibration_error
    return [
        line.name,
        *(f"{score:.3f}" if line.answered else "-" for score in scores),
        f"{line.answered:.0%}",
        f"{line.weight:.2f}",
        "" if line.seconds is None else f"{line.seconds:.1f} s",
        "" if line.rows is None else f"{line.rows:,}",
        line.inputs,
    ]
