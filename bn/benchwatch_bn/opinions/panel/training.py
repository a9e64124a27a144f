"""Fit a panel: try each method on each view, keep its best, and weigh them on held-out runs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from benchwatch_bn.arrays import Flags, Floats
from benchwatch_bn.diagnosis.bench import BenchSpec
from benchwatch_bn.diagnosis.gauge import Gauge
from benchwatch_bn.diagnosis.layout import Layout
from benchwatch_bn.diagnosis.learner import DiagnosisLearner, HeldOut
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
from benchwatch_bn.opinions.panel.opinion import Filter, Opinion, amend, average
from benchwatch_bn.opinions.panel.panel import NETWORK, POOLED, Panel, Standing
from benchwatch_bn.opinions.panel.scoring import figures, fit_filter, fit_weights
from benchwatch_bn.opinions.panel.study import WHOLE, Study
from benchwatch_bn.opinions.panel.views import VIEWS

Progress = Callable[[float], None]


class Method(NamedTuple):
    classifier: Classifier
    widths: tuple[int, ...]  # the numbers of columns to try
    search_share: float = 0.0  # of the time for searches


METHODS = {
    "logistic": Method(LogisticClassifier(max_rows=10_000), (12, 64)),
    "fuzzy": Method(FuzzyBayesClassifier(max_rows=800), (12,)),
    "tan": Method(TanClassifier(max_rows=3000, iterations=100), (8, 32), 0.1),
    "rvm": Method(RvmClassifier(max_rows=800, iterations=300), (12, 32), 0.45),
    "dbn_elm": Method(DbnElmClassifier(max_rows=4000, epochs=10), (12, 64), 0.45),
}


class Trial(NamedTuple):
    view: str
    width: int
    train: Trainer
    scores: Floats  # [step, condition], held out
    filter: Filter

    def beliefs(self, starts: Flags) -> Floats:
        return self.filter.run(self.scores, starts, np.zeros(self.scores.shape[1]))


def fit_panel(
    learner: DiagnosisLearner,
    *,
    clock: Clock,
    search_seconds: float = 0,
    progress: Progress | None = None,
) -> Panel:
    """Second opinions on the cases that `learner` remembers. Searches share `search_seconds`."""
    model = learner.model()
    if model is None or model.parameters is None:
        raise InputError(
            "second opinions need a network learned from healthy steps, not an imported one"
        )
    budget, report = Budget(search_seconds, clock), progress or (lambda _: None)
    return fit_to(learner.spec, model.parameters.gauge, learner.held_out(), budget, report)


def fit_to(
    spec: BenchSpec, gauge: Gauge, held: HeldOut, budget: Budget, progress: Progress
) -> Panel:
    def report(stage: int, part: float) -> None:
        progress((stage + part) / (len(METHODS) + 1))

    study = Study(spec, gauge, held, partial(report, 0))
    opinions, beliefs, notes = dict[str, Opinion](), [], []
    for stage, (name, method) in enumerate(METHODS.items(), 1):
        started = budget.clock()
        trial = _best_trial(study, method, held.starts, budget, partial(report, stage))
        opinion = study.opinion(trial.train, WHOLE, trial.view, trial.width)[0]
        opinions[name] = replace(opinion, filter=trial.filter)
        beliefs.append(trial.beliefs(held.starts))
        rows = int(study.rows(WHOLE, trial.view, trial.width)[1].sum())
        rows = min(rows, method.classifier.max_rows or rows)
        notes.append((budget.clock() - started, rows, f"{len(opinion.columns)} {trial.view}"))
    amended = amend(held.probabilities, np.array(beliefs), membership(spec, study.conditions))
    comparison = tuple(_compare(spec, held, amended, notes))
    progress(1.0)
    return Panel(spec, gauge, study.conditions, study.features, opinions, comparison)


def _best_trial(
    study: Study, method: Method, starts: Flags, budget: Budget, progress: Progress
) -> Trial:
    classifier = clone(method.classifier).set_params(random_state=study.seed)
    searching = budget.seconds > 0 and method.search_share > 0
    shapes = [
        (view, width)
        for view in filter(study.covers, VIEWS)
        for width in sorted({min(w, len(study.tables[WHOLE, view].columns)) for w in method.widths})
    ]
    if not shapes:
        raise InputError("second opinions need more labelled steps in which no reading is missing")
    trials = []
    for view, width in shapes:
        trials.append(_try(study, classifier.train, view, width))
        progress(len(trials) / len(shapes) / (1 + searching))
    best = _least_loss(study, trials, starts)
    if not searching:
        return best
    time = replace(budget, seconds=budget.seconds * method.search_share)
    searcher = clone(classifier).set_params(search=True, budget=time)
    x, rows = study.rows(WHOLE, best.view, best.width)
    found = searcher.tune(x[rows], study.y[rows], study.folds[rows])
    searched = _try(study, partial(searcher.train, **found), best.view, best.width)
    return _least_loss(study, [best, searched], starts)


def _try(study: Study, train: Trainer, view: str, width: int) -> Trial:
    scores = study.held_out(train, view, width)
    scored = ~np.isnan(scores[:, 0]) & (study.y >= 0)
    fitted = fit_filter(scores[scored], study.y[scored]) if scored.any() else Filter()
    return Trial(view, width, train, scores, fitted)


def _least_loss(study: Study, trials: list[Trial], starts: Flags) -> Trial:
    """Where a trial abstains it is charged the others' mean loss, so abstaining wins nothing."""
    steps = np.flatnonzero(study.y >= 0)
    given = np.array([trial.beliefs(starts)[steps, study.y[steps]] for trial in trials])
    losses, absent = np.nan_to_num(-np.log(given + 1e-6)), np.isnan(given)
    usual = losses.sum(axis=0) / np.maximum((~absent).sum(axis=0), 1)
    return trials[int(np.where(absent, usual, losses).sum(axis=1).argmin())]


def _compare(
    spec: BenchSpec, held: HeldOut, opinions: Floats, notes: list[tuple[float, int, str]]
) -> Iterator[Standing]:
    scored, firsts = (held.folds >= 0) & (held.faults >= 0).all(axis=1), Layout(spec).healthy
    network, opinions, truth = (
        held.probabilities[scored],
        opinions[:, scored],
        held.faults[scored] + firsts,
    )
    weights = fit_weights(network, opinions, truth)
    yield Standing(NETWORK, *figures(network, truth, firsts), max(1 - weights.sum(), 0))
    for name, opinion, weight, note in zip(METHODS, opinions, weights, notes, strict=True):
        yield Standing(name, *figures(opinion, truth, firsts), weight, *note)
    yield Standing(POOLED, *figures(average(network, opinions, weights), truth, firsts), 1.0)
