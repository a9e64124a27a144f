"""Why a sensor was not judged, in an operator's words."""

import numpy as np

from benchwatch.config import Config
from benchwatch.config.values import quantity
from benchwatch.pipeline.steps import stepper
from benchwatch.pipeline.steps.screening import Screened
from benchwatch_bn.arrays import Floats, Ints
from benchwatch_bn.diagnosis import verdicts

JUDGED, SILENT, BAD_QUALITY, OUT_OF_RANGE, STUCK, OVERRULED = range(6)
FROZEN, STOPPED, UNLEARNED, UNSEEN, ALONE = range(6, 11)

_WORDS = (
    "",
    "silent",
    "no usable value",
    "outside its instrument's range",
    "stuck",
    "contradicted by the other sensors",
    "frozen with other sensors",
    "the engine is not running",
    "never seen healthy",
    "never seen running like this",
    "too few other readings",
)
_BY_TROUBLE = {
    stepper.BAD_QUALITY: BAD_QUALITY,
    stepper.OUT_OF_RANGE: OUT_OF_RANGE,
    stepper.STUCK: STUCK,
    stepper.OVERRULED: OVERRULED,
}
_POINT_WORDS = 4  # for each operating point: missing, below, above, and new in another way


class Reasons:
    """`seen` is [2, sensor]: the least and most of each operating point in health, or NaN."""

    def __init__(self, config: Config, seen: Floats) -> None:
        self._seen, words = seen, list(_WORDS)
        for (name, sensor), low, high in zip(config.sensors.items(), *seen, strict=True):
            words += [
                f"{name} is missing",
                f"{name} below {quantity(low, sensor.unit)}",
                f"{name} beyond {quantity(high, sensor.unit)}",
                f"{name} never seen running like this",
            ]
        self.words = tuple(words)

    def of_model(self, codes: Ints, readings: Floats) -> Ints:
        """[step, sensor], from a tracker's codes with the config's places for operating points."""
        reasons = np.where(codes == verdicts.JUDGED, JUDGED, UNLEARNED)
        reasons[codes == verdicts.UNSEEN] = UNSEEN
        rows, columns = np.nonzero(codes >= 0)
        if len(rows):
            points = codes[rows, columns]
            values, (low, high) = readings[rows, points], self._seen[:, points]
            ways = np.select([np.isnan(values), values < low, values > high], [0, 1, 2], 3)
            reasons[rows, columns] = len(_WORDS) + _POINT_WORDS * points + ways
        return reasons


def with_troubles(reasons: Ints, block: Screened) -> Ints:
    """What is wrong with a reading itself comes before what the model says of it."""
    reasons[~block.running] = STOPPED
    reasons[block.frozen] = FROZEN
    if (missing := np.isnan(block.readings)).any():
        reasons[missing] = SILENT
        for trouble, reason in _BY_TROUBLE.items():
            reasons[missing & (block.rows.troubles == trouble)] = reason
    return reasons
