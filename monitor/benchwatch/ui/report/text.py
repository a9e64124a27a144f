"""A summary for the terminal."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeVar

from benchwatch.config.values import quantity
from benchwatch.history.alarms import PastAlarm
from benchwatch.history.trends.forecast import Trend
from benchwatch.pipeline.events import SensorEvidence, Suspect
from benchwatch.ui.report.scores import ReplayScores
from benchwatch.ui.report.summary import LabelledRange, ModelChange, Summary

MOST_LISTED = 10
_CAUSES = {"instrument": "the instrument", "engine": "the engine", "either": "instrument or engine"}

Item = TypeVar("Item")
Clock = Callable[[float], str]


def summary_lines(summary: Summary, clock: Clock) -> Iterator[str]:
    period = ""
    if summary.start is not None and summary.end is not None and len(summary.logs) < 2:
        period = f", {clock(summary.start)} to {clock(summary.end)}"
    yield f"{summary.bench}: {summary.steps:,} steps{period}"
    yield f"Verdict: {_shares(summary.hours_by_verdict)}"
    yield f"State: {_shares(summary.hours_by_state)}"
    yield from _listing("Alarms", summary.alarms, partial(_alarm, clock, len(summary.logs) > 1))
    yield from _listing("Labels", summary.labels, partial(_label, clock))
    yield from _listing("Trends", summary.trends, _trend)
    if summary.model_changes:
        yield from _listing("Model changes", summary.model_changes, partial(_change, clock))
    if summary.scores:
        yield _scores(summary.scores)


def spoken(seconds: float) -> str:
    """Such as "4 min 53 s" or "2 h 5 min"."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(round(seconds / 60), 60) if minutes >= 60 else (0, minutes)
    parts = ((hours, "h"), (minutes, "min"), (0 if hours else rest, "s"))
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or f"{seconds:.2g} s"


def evidence_sentence(evidence: SensorEvidence) -> str:
    observed, expected = (
        f"{value:.4g}" if isinstance(value, float) and abs(value) < 9999 else _whole(value)
        for value in (evidence.observed, evidence.expected)
    )
    reading = f"{evidence.sensor} reads {observed} {evidence.unit}".rstrip()
    return reading if evidence.expected is None else f"{reading}, expected {expected}"


def suspect_sentence(suspect: Suspect) -> str:
    size = "off" if suspect.size is None else quantity(suspect.size, suspect.unit, signed=True)
    return f"suspect {suspect.sensor} {size} ({_CAUSES[suspect.cause]})"


def _whole(value: float | str | None) -> str:
    return f"{value:.0f}" if isinstance(value, float) else value or "nothing"


def _shares(hours: Mapping[str, float]) -> str:
    total = sum(hours.values())
    shares = (
        f"{word.replace('_', ' ')} {spoken(3600 * own)} ({own / total:.1%})"
        for word, own in sorted(hours.items(), key=lambda pair: -pair[1])
        if own
    )
    return ", ".join(shares) or "no record"


def _listing(title: str, items: Sequence[Item], line: Callable[[Item], str]) -> Iterator[str]:
    cut = f", of which the first {MOST_LISTED}" if len(items) > MOST_LISTED else ""
    yield f"{title}: {len(items):,}{cut}" if items else f"{title}: none"
    yield from (f"  {line(item)}" for item in items[:MOST_LISTED])


def _alarm(clock: Clock, names_log: bool, episode: PastAlarm) -> str:
    state = "" if episode.fault_state in (None, "present") else f"={episode.fault_state}"
    is_diagnosed = episode.probability is not None
    parts = [
        "not cleared" if episode.cleared is None else spoken(episode.cleared - episode.raised),
        *(map(evidence_sentence, episode.evidence[:1]) if is_diagnosed else [episode.message]),
        *map(suspect_sentence, episode.suspects[:2]),
        *(f"{answer.action} by {answer.by}" for answer in episode.answers),
    ]
    log = f"{episode.log}  " if names_log else ""
    return f"{log}{clock(episode.raised)}  {episode.alarm}{state}: {'; '.join(parts)}"


def _label(clock: Clock, label: LabelledRange) -> str:
    truth = " ".join(map("=".join, label.faults.items())) or "healthy"
    truth = f"rezero of {' '.join(label.rezeroes)}" if label.rezeroes else truth
    length = "open" if label.end is None else spoken(label.end - label.start)
    parts = [length, "assumed" * label.assumed, label.by, label.note]
    parts += [label.log or ""] * (label.log != label.by)
    return f"{clock(label.start)}  {truth}: {'; '.join(filter(None, parts))}"


def _trend(trend: Trend) -> str:
    off, rate = (
        quantity(x, trend.unit, signed=True) for x in (trend.departure, trend.rate_per_hour)
    )
    text = f"{trend.sensor}: {off} from health, {rate} each running hour"
    if trend.hours_to_limit is None:
        return text
    earliest, latest = map(quantity, trend.hours_to_limit)
    return f"{text}; " + ("at its limit" if latest == "0" else f"limit in {earliest} to {latest} h")


def _change(clock: Clock, change: ModelChange) -> str:
    parts = [change.cause, change.by, f"edits: {len(change.edits)}" * bool(change.edits)]
    return f"{clock(change.time)}  version {change.version}: {'; '.join(filter(None, parts))}"


def _scores(scores: ReplayScores) -> str:
    episodes = sum(detection.episodes for detection in scores.detections)
    missed = sum(detection.missed for detection in scores.detections)
    unknown = ", ".join(found.name for found in scores.detections if not found.is_known)
    return (
        f"By the labels: {episodes - missed} of {episodes} fault episodes detected; "
        f"false alarms: {scores.verdicts.get('false', 0)} in "
        f"{spoken(3600 * scores.healthy_hours)} of diagnosed health"
        f"{f'; unknown to the model: {unknown}' if unknown else ''}"
    )
