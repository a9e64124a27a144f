"""Label columns of faults that the config lacks. Left unread, their faults would pass as health."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from benchwatch.config import Config, FaultConfig
from benchwatch.logs.columns import label_columns
from benchwatch.logs.survey import survey_log
from benchwatch.logs.words import HEALTHY, PRESENT, state_name
from benchwatch_adapters.logs.errors import warn
from benchwatch_adapters.logs.log import Log


def with_unlisted_faults(
    config: Config, log: Log, sensors: Collection[str], learned: Mapping[str, tuple[str, ...]]
) -> Config:
    """`sensors` are their columns, and `learned` the model's faults with their states."""
    listed = {column for column, _ in label_columns(config, log.find, ())}
    if not listed and log.find("label"):
        return config  # that column names the faults itself
    faults, taken = dict(config.faults), {*sensors, *listed}
    for name, states in learned.items():
        if name not in faults and (column := log.find(name)) and column not in taken:
            faults[name] = FaultConfig(states=states, label_column=column)
            taken.add(column)
    columns = _saying_healthy(log, taken)
    labels = survey_log(log, [], columns, config.log, lambda _: None).labels if columns else {}
    names = set(map(state_name, faults))
    for column, cells in labels.items():
        words = {state_name(cell, config.log.missing) for cell in cells} - {None, HEALTHY}
        # A column that repeats the other faults' names is no fault of its own.
        is_fault = words == {PRESENT} or (
            listed and words and not words & names and not _repeats(log, column, listed)
        )
        if is_fault and (own := state_name(column)) and own not in config.sensors:
            states = HEALTHY, *sorted(map(str, words))
            faults.setdefault(own, FaultConfig(states=states, label_column=column))
            warn(f"{log.path}: {column!r} labels a fault that the config lacks")
    return replace(config, faults=faults)


def _repeats(log: Log, column: str, listed: Collection[str]) -> bool:
    """Whether a label column tells all its healthy rows from the rest, as with names of runs."""
    pairs: dict[str, set[tuple[str, bool]]] = defaultdict(set)
    for parts, _ in log.parts([column, *listed]):
        for part in parts:
            texts = {cells.name: cells.text() for cells in part.signals}
            if (own := texts.pop(column, None)) is None:
                continue
            is_healthy = own.str.to_lowercase().str.starts_with(HEALTHY).alias("is_healthy")
            for name, words in texts.items():
                table = words.alias("word").to_frame().with_columns(is_healthy)
                pairs[name].update(table.drop_nulls().unique().iter_rows())
    return any(1 < len(seen) == len(dict(seen)) for seen in pairs.values())


def _saying_healthy(log: Log, taken: Collection[str]) -> list[str]:
    """The other columns with `healthy` or `present` in their first rows."""
    return [
        name
        for table, signals in ((sheet.table, sheet.signals) for sheet in log.sheets)
        for name in signals
        if name not in taken
        and name in table.head.frame.columns
        and table.cells(table.head, name).text().str.to_lowercase().is_in([HEALTHY, PRESENT]).any()
    ]
