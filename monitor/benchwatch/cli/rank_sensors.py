"""`benchwatch rank-sensors`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from benchwatch.cli.console import ConfigPath, console, print_table

if TYPE_CHECKING:
    from benchwatch.config import Config
    from benchwatch.config.schema import SensorConfig
    from benchwatch_bn.opinions.conditions import Condition
    from benchwatch_bn.opinions.ranking import FuzzyRule, RankedSensor, Ranking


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
    from benchwatch.cli.stores import opened
    from benchwatch.learning import labelled_cases
    from benchwatch_bn.opinions import ranking

    with opened(path) as (config, store):
        spec, cases = labelled_cases(config, store)
    _print_ranking(ranking.rank_sensors(spec, cases, fault), config, rules)


def _print_ranking(ranking: Ranking, config: Config, ruled: int) -> None:
    """All the sensors, and the rules of the first `ruled`."""
    console.print(f"Telling apart: {', '.join(map(_name, ranking.conditions))}")
    console.print(
        f"Bayes risk per step, on {ranking.cases:,} labelled steps. "
        f"With no sensor it is {ranking.blind_risk:.3f}; 0 is a clean split.\n"
    )
    header = "rank", "sensor", "risk alone", "with those above", "weight"
    print_table(header, [_cells(rank, one) for rank, one in enumerate(ranking.sensors, 1)])
    if ranking.left_out:
        console.print(f"Left out, as constant or often missing: {', '.join(ranking.left_out)}")
    rules = [
        [
            one.name,
            _range(rule, config.sensors[one.name]),
            _name(rule.condition),
            f"{rule.probability:.2f}",
            str(rule.cases),
        ]
        for one in ranking.sensors[:ruled]
        for rule in one.rules
    ]
    if rules:
        console.print()
        print_table(("if", "reads", "then", "probability", "steps"), rules)


def _cells(rank: int, sensor: RankedSensor) -> list[str]:
    if sensor.joint_risk is None:
        return ["-", sensor.name, f"{sensor.risk:.3f}", "adds nothing", ""]
    return [
        str(rank),
        sensor.name,
        *(f"{x:.3f}" for x in (sensor.risk, sensor.joint_risk, sensor.weight)),
    ]


def _range(rule: FuzzyRule, sensor: SensorConfig) -> str:
    if sensor.states:
        return " or ".join(sensor.states[int(rule.low) : int(rule.high) + 1])
    return f"{rule.low:.6g} to {rule.high:.6g} {sensor.unit or ''}"


def _name(condition: Condition) -> str:
    return " + ".join(f"{fault}.{state}" for fault, state in condition.items()) or "healthy"
