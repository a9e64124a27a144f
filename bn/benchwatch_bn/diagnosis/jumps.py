"""How far a sensor shifts in health, and for how long: a fuel trim's new cell, a regeneration.

A shift counts against health only if it is larger, or lasts longer, than those.
"""

import numpy as np
from knobs import K

from benchwatch_bn.arrays import Floats
from benchwatch_bn.diagnosis.filtering import Beliefs

OCTAVES = 12  # of duration; the last is 2,048 steps and more
_BLOCK = 32  # steps


def healthy_jumps(health: Beliefs, residuals: Floats, wander: Floats) -> Floats:
    """[sensor, octave]: variances, from the shifts and the residuals of held-out healthy steps."""
    blocks = residuals[: len(residuals) // _BLOCK * _BLOCK].reshape(-1, _BLOCK, len(wander))
    slow = (np.nan_to_num(blocks).mean(axis=1) ** 2).mean(axis=0)
    least = np.maximum((K("js", 1.2) * wander) ** 2, K("jf", 0.5) ** 2 * slow)
    sizes = (health.shifts[:, 0] ** 2 - K("jv", 4) * health.shifts[:, 1]).clip(0)
    seen = np.array(
        [
            np.max(
                sizes,
                axis=0,
                where=health.lasted >= min(2**octave * K("jt", 0.67), K("cap", 2000)),
                initial=0,
            )
            / K("jm", 2.5) ** 2
            for octave in range(OCTAVES)
        ]
    ).T
    # Where health has strayed far beyond its usual spread, it will stray further.
    seen *= np.maximum(seen / least[:, None], 1) ** K("jp", 0.1)
    return np.maximum(seen, least[:, None])
