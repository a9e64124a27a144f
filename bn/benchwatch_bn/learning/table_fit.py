"""A table's probabilities, each row shrunk towards whatever predicts the rows best."""

import numpy as np

from benchwatch_bn.arrays import Floats, Ints

STRENGTHS = np.array([0.2, 1.0, 8.0, 64.0])  # of a Dirichlet prior, in cases
TRUSTED = 1000.0  # the strength of one more prior, which takes the inherited table as right
TRUSTED_ROWS = 2.0  # its head start in the mixture
MIXTURE_STEPS = 5


def fit_table(counts: Ints, inherited: Floats) -> Floats:
    """The posterior mean under a mixture of Dirichlet priors whose weights are fitted too.

    The priors are centred on the inherited table, on even odds, on the node's own frequencies,
    and on the rows that differ from this one in a single parent.
    """
    from scipy.special import gammaln  # here, as diagnosing alone need not load SciPy

    states = counts.shape[-1]
    rows = counts.reshape(-1, states)
    centres = [0.999 * inherited + 0.001 / states, np.full(counts.shape, 1 / states)]
    if counts.ndim > 1:
        own = _normalised(rows.sum(axis=0) + 1.0)
        centres.append(np.broadcast_to(own, counts.shape))
    if counts.ndim > 2:
        others = (counts.sum(axis, keepdims=True) - counts for axis in range(counts.ndim - 1))
        centres += [_normalised(other + own) for other in others]
    priors = np.multiply.outer(STRENGTHS, centres).reshape(-1, *rows.shape)  # [prior, row, state]
    priors = np.concatenate([TRUSTED * centres[0].reshape(1, *rows.shape), priors])
    strengths = np.append(TRUSTED, STRENGTHS.repeat(len(centres)))[:, None]
    totals = strengths + rows.sum(axis=1)
    evidence = (gammaln(priors + rows) - gammaln(priors)).sum(axis=2)
    evidence += gammaln(strengths) - gammaln(totals)
    shares = _mixture_shares(np.exp(evidence - evidence.max(axis=0)))
    table: Floats = np.einsum("pr,prs->rs", shares / totals, priors + rows)
    return table.reshape(counts.shape)


def _mixture_shares(likelihoods: Floats) -> Floats:
    """Each prior's share of each row, by expectation-maximisation."""
    start = np.full((len(likelihoods), 1), 0.1 / len(likelihoods))
    weights = start + 1 / len(likelihoods)
    start[0] = weights[0] = TRUSTED_ROWS
    for _ in range(MIXTURE_STEPS):
        shares: Floats = likelihoods * weights
        shares /= shares.sum(axis=0)
        weights = shares.sum(axis=1, keepdims=True) + start
    return shares


def _normalised(counts: Floats) -> Floats:
    shares: Floats = counts / counts.sum(axis=-1, keepdims=True)
    return shares
