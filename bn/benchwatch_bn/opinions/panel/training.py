"""Fit a panel: try each method on each view, keep its best, and weigh them on held-out runs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from benchwatch_bn.arrays import Floats
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.held_out import HeldOut
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.learner import DiagnosisLearner
from benchwatch_bn.errors import InputError
from benchwatch_bn.opinions.conditions import membership
from benchwatch_bn.opinions.methods.classifier import Classifier
from benchwatch_bn.opinions.methods.dbn import DbnElmClassifier
from benchwatch_bn.opinions.methods.fuzzy import FuzzyBayesClassifier
from benchwatch_bn.opinions.methods.logistic import LogisticClassifier
from benchwatch_bn.opinions.methods.rvm import RvmClassifier
from benchwatch_bn.opinions.methods.swarm import Budget, Clock
from benchwatch_bn.opinions.methods.tan import TanClassifier
from benchwatch_bn.opinions.methods.validation import Trainer
from benchwatch_bn.opinions.panel.cross_validation import WHOLE, CrossValidation, cross_validation
from benchwatch_bn.opinions.panel.opinion import Filter, Opinion, amend, average
from benchwatch_bn.opinions.panel.panel import NETWORK, POOLED, ComparisonRow, Panel
from benchwatch_bn.opinions.panel.scoring import across_runs, figures, fit_filter, fit_weights

Progress = Callable[[float], None]


class Method(NamedTuple):
    classifier: Classifier
    shapes: tuple[tuple[int, dict[str, float]], ...]  # to try: a number of columns, and settings
    search_share: float = 0.0  # of the time for searches


METHODS = {
    "logistic": Method(
        LogisticClassifier(max_rows=8000), ((12, {"C": 100}), (12, {}), (64, {"C": 0.1}))
    ),
    "fuzzy": Method(FuzzyBayesClassifier(max_rows=800), ((12, {}),)),
    "tan": Method(TanClassifier(max_rows=3000, iterations=100), ((8, {}), (32, {})), 0.1),
    "rvm": Method(RvmClassifier(max_rows=800, iterations=300), ((12, {}), (32, {})), 0.45),
    "dbn_elm": Method(DbnElmClassifier(max_rows=4000, epochs=10), ((12, {}), (64, {})), 0.45),
}


class Trial(NamedTuple):
    view: str
    width: int
    train: Trainer
    filter: Filter
    beliefs: Floats  # [step, condition], held out


def fit_panel(
    learner: DiagnosisLearner,
    *,
    clock: Clock,
    search_seconds: float = 0,
    progress: Progress | None = None,
) -> Panel:
    """Second opinions on the cases that `learner` remembers. Searches share `search_seconds`."""
    if learner.spec.imported is not None:
        raise InputError(
            "second opinions need a network learned from healthy steps, not an imported one"
        )
    spec, departures, held = learner.spec, learner.departures(), learner.held_out()

    def report(stage: int, part: float) -> None:
        if progress:
            progress((stage + part) / (len(METHODS) + 1))

    validation = cross_validation(spec, departures, held, partial(report, 0))
    budget = Budget(search_seconds, clock)
    views = validation.views()
    opinions, beliefs, notes = dict[str, Opinion](), [], []
    for stage, (name, method) in enumerate(METHODS.items(), 1):
        started = budget.clock()
        trial, *others = _trials(validation, method, views, partial(report, stage))
        # The first method is the quickest, so it alone tries every view.
        views = views if stage > 1 else list(dict.fromkeys(t.view for t in (trial, *others)))[:2]
        if budget.seconds and method.search_share:
            trial = _searched(validation, method, trial, budget)
        opinion = validation.opinion(trial.train, WHOLE, trial.view, trial.width)[0]
        opinions[name] = replace(opinion, filter=trial.filter)
        beliefs.append(trial.beliefs)
        rows = int(validation.rows(WHOLE, trial.view, trial.width)[1].sum())
        rows = min(rows, method.classifier.max_rows or rows)
        notes.append((budget.clock() - started, rows, f"{len(opinion.columns)} {trial.view}"))
    amended = amend(held, np.array(beliefs), membership(spec, validation.conditions))
    comparison = tuple(_compare(spec, held, amended, notes))
    report(len(METHODS), 1)
    return Panel(
        spec, departures.maps, validation.conditions, validation.features, opinions, comparison
    )


def _trials(
    validation: CrossValidation, method: Method, views: list[str], progress: Progress
) -> list[Trial]:
    """The method on each view in each shape, the best first."""
    plans = [
        (view, min(width, len(validation.tables[WHOLE, view].columns)), settings)
        for view in views
        for width, settings in method.shapes
    ]
    plans, trials = [plan for i, plan in enumerate(plans) if plan not in plans[:i]], []
    for view, width, settings in plans:
        classifier = clone(method.classifier).set_params(random_state=validation.seed, **settings)
        trials.append(_try(validation, classifier.train, view, width))
        progress(0.8 * len(trials) / len(plans))
    return _ranked(validation, trials)


def _searched(validation: CrossValidation, method: Method, best: Trial, budget: Budget) -> Trial:
    """The outcome of the method's swarm search, if it does better than `best` when held out."""
    share = replace(budget, seconds=budget.seconds * method.search_share)
    searcher = clone(method.classifier).set_params(
        search=True, budget=share, random_state=validation.seed
    )
    x, rows = validation.rows(WHOLE, best.view, best.width)
    found = searcher.tune(x[rows], validation.y[rows], validation.folds[rows])
    searched = _try(validation, partial(searcher.train, **found), best.view, best.width)
    return _ranked(validation, [best, searched])[0]


def _try(validation: CrossValidation, train: Trainer, view: str, width: int) -> Trial:
    scores, classes = validation.held_out(train, view, width), len(validation.conditions)
    scored = ~np.isnan(scores[:, 0]) & (validation.y >= 0)
    fitted = fit_filter(scores[scored], validation.y[scored]) if scored.any() else Filter()
    beliefs = fitted.run(scores, validation.starts, np.full(classes, 1 / classes))
    return Trial(view, width, train, fitted, beliefs)


def _ranked(validation: CrossValidation, trials: list[Trial]) -> list[Trial]:
    """By Brier score: under log-loss, a run that no trial could get right would decide.

    One that abstains is charged the others' mean there, and so wins nothing.
    """
    steps = np.flatnonzero(validation.y >= 0)
    truth = np.eye(len(validation.conditions))[validation.y[steps]]
    losses = np.array([((trial.beliefs[steps] - truth) ** 2).sum(axis=1) for trial in trials])
    losses, absent = np.nan_to_num(losses), np.isnan(losses)
    usual = losses.sum(axis=0) / np.maximum((~absent).sum(axis=0), 1)
    return [trials[i] for i in np.where(absent, usual, losses).sum(axis=1).argsort(kind="stable")]


def _compare(
    spec: BenchSpec, held: HeldOut, opinions: Floats, notes: list[tuple[float, int, str]]
) -> Iterator[ComparisonRow]:
    scored, firsts = (held.folds >= 0) & (held.faults >= 0).all(axis=1), Layout(spec).healthy
    network, opinions = held.probabilities[scored], opinions[:, scored]
    truth = held.faults[scored] + firsts
    credited = across_runs(held.faults[scored], held.runs[scored], held.folds[scored])
    weights = fit_weights(network, opinions, truth, credited)
    yield ComparisonRow(NETWORK, *figures(network, truth, firsts), max(1 - weights.sum(), 0))
    for name, opinion, weight, note in zip(METHODS, opinions, weights, notes, strict=True):
        yield ComparisonRow(name, *figures(opinion, truth, firsts), weight, *note)
    yield ComparisonRow(POOLED, *figures(average(network, opinions, weights), truth, firsts), 1.0)
