"""What a tracker says of each step."""

from typing import NamedTuple, Protocol

from benchwatch_bn.arrays import Flags, Floats, Ints

# Why a sensor was not judged. A number from 0 up is the place of the operating point to blame,
# which is silent or beyond the range seen.
JUDGED, MISSING, UNLEARNED, UNSEEN = -1, -2, -3, -4


class Verdicts(NamedTuple):
    probabilities: Floats  # [step, state]; all states of all faults, in the order of the spec
    unexplained: Floats  # [step]; that something is wrong which no named fault accounts for
    unfamiliar: Flags  # [step]; no sensor could be judged, and none is plainly off
    expected: Floats  # [step, sensor]; in health. NaN for operating points and discrete sensors
    spread: Floats  # [step, sensor]; the standard deviation around `expected`
    healthy: Floats  # [step]; that nothing at all is wrong
    suspects: Floats  # [step, sensor]; that the sensor is off, for no named fault
    instrument: Floats  # [step, sensor]; that its instrument is at fault, if it is off
    shifts: Floats  # [step, sensor]; the lasting part of its departure, as a reading
    doubt: Floats  # [step, sensor]; of the expectation, over the noise about it
    unjudged: Ints  # [step, sensor]


class Tracker(Protocol):
    def track(self, readings: Floats, starts: Flags) -> Verdicts:
        """The next steps; the answers do not depend on how the stream is cut into blocks."""

    def explain(self, row: int, fault: int | None) -> Floats:
        """[sensor]: nats of evidence for a fault, or `unexplained`, at a row of the last block."""
