"""`benchwatch rank-sensors`."""

from typing import Annotated

import typer

from benchwatch.cli.console import ConfigPath


def rank_sensors(
    path: ConfigPath,
    fault: Annotated[
        str | None, typer.Option(metavar="NAME", help="Rank for this fault alone.")
    ] = None,
    rules: Annotated[
        int, typer.Option(min=0, metavar="N", help="Show the rules of the first N sensors.")
    ] = 5,
) -> None:
    """Show which sensors tell the labelled faults apart, and the rules behind that."""
    from benchwatch.cli.ranking_tables import print_ranking
    from benchwatch.cli.stores import opened
    from benchwatch.training import labelled_cases
    from benchwatch_bn.opinions import ranking

    with opened(path) as (config, store):
        spec, cases = labelled_cases(config, store)
    print_ranking(ranking.rank_sensors(spec, cases, fault), config, rules)
