"""Which of a log's columns belongs to which sensor or fault."""

from collections.abc import Callable
from functools import partial

from benchwatch.config import Config, SensorConfig
from benchwatch.logs.ranges import LabelColumn
from benchwatch.logs.words import GENERAL_COLUMNS, HEALTHY_WORDS, States, Vocabulary
from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.headings import fold, known_unit, split_unit
from benchwatch_adapters.logs.log import Channel, Log
from benchwatch_adapters.logs.numbers import read_values
from benchwatch_bn.errors import InputError, suggestion


def sensor_channels(config: Config, log: Log) -> dict[int, Channel]:
    """A channel for each sensor that the log holds, under its place in the config."""
    columns = _sensor_columns(config, log)
    absent = [name for name in config.sensors if name not in columns]
    if absent:
        unused = [name for name in log.names if name not in columns.values()]
        hint = f"for {absent[0]}, set its column: {suggestion(absent[0], unused)}" if unused else ""
        if not columns:
            raise InputError(f"{log.path} has no column for any sensor of the config; {hint}")
        warn(f"{log.path} has no column for {', '.join(absent)}{'; ' * bool(hint)}{hint}")
    channels = {}
    for index, (name, sensor) in enumerate(config.sensors.items()):
        if name in columns:
            _check_unit(log, columns[name], name, sensor)
            read = partial(read_values, source=sensor, missing=config.log.missing)
            channels[index] = Channel(
                columns[name], read, not sensor.states or bool(sensor.thresholds)
            )
    return channels


def label_columns(
    config: Config, find: Callable[..., str | None], general: tuple[str, ...]
) -> list[tuple[str, LabelColumn]]:
    """Each fault's own column. Without any, a column of a `general` name may name the faults."""
    vocabulary = Vocabulary(config)
    owners: dict[str, list[str]] = {}
    for name, fault in config.faults.items():
        if (
            column := find(fault.label_column or name)
            or find(name)
            or find(fault.renamed_from or name)
        ):
            owners.setdefault(column, []).append(name)
    if not owners and (column := next(filter(None, map(find, general)), None)):
        owners[column] = []

    def meaning(column: str, own: list[str]) -> Callable[[str], States | None]:
        """In a column such as `label` a new word is a new fault, unless a fault has its name."""
        is_general = fold(column) in GENERAL_COLUMNS and own != [fold(column)]
        if len(own) == 1 and not is_general:
            return partial(vocabulary.of_fault, own[0])
        return partial(vocabulary.of_bench, owner=own[0] if len(own) == 1 else None)

    return [(column, LabelColumn(meaning(column, own))) for column, own in owners.items()]


def names_health(log: Log, name: str) -> bool:
    """Whether the column's first rows have a word for health, so that it holds labels."""
    column = log.find(name)
    return any(
        fold(word) in HEALTHY_WORDS
        for table in (sheet.table for sheet in log.sheets)
        if column and column in table.head.frame.columns
        for word in table.cells(table.head, column).text().drop_nulls().unique()
    )


def _sensor_columns(config: Config, log: Log) -> dict[str, str]:
    """A column that is one sensor's by name is no other's by the field that they share."""
    named = {
        name: column
        for name, sensor in config.sensors.items()
        if (column := log.find(sensor.column or name) or log.find(name))
    }
    by_source = {
        name: column
        for name, sensor in config.sensors.items()
        if name not in named and not sensor.column
        if (column := log.find(sensor.field or sensor.topic or sensor.renamed_from or name))
    }
    owners: dict[str, str] = {}
    for name, column in list((named | by_source).items()):
        other = owners.setdefault(column, name)
        if other == name or _share_source(config.sensors[name], config.sensors[other]):
            continue
        if name in by_source and other in named:
            del by_source[name]
        else:
            problem = f"could be {other} or {name}; set each sensor's column"
            raise InputError(f"{log.path}: the column {column!r} {problem}")
    return named | by_source


def _share_source(one: SensorConfig, other: SensorConfig) -> bool:
    if one.column or other.column:
        return one.column == other.column
    keys = "topic", "field", "measurement", "match"
    return bool(one.field or one.topic) and all(getattr(one, k) == getattr(other, k) for k in keys)


def _check_unit(log: Log, column: str, name: str, sensor: SensorConfig) -> None:
    unscaled = sensor.scale == 1 and sensor.offset == 0
    expected = split_unit(sensor.column or "")[1] or (sensor.unit if unscaled else "")
    found = log.units.get(column, "")
    if known_unit(found) and known_unit(expected) and known_unit(found) != known_unit(expected):
        problem = f"is in {found}, but the sensor {name} expects {expected}"
        raise InputError(f"{log.path}: {column!r} {problem}; set its unit, or scale and offset")
