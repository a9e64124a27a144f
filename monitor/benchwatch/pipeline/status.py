"""The bench's state, and the one word that a consumer needs: whether the test may go on."""

from benchwatch.pipeline.events import BenchState, Verdict
from benchwatch.pipeline.model import Findings
from benchwatch.pipeline.steps.screening import Screened
from benchwatch_bn.arrays import Flags

CALM_STEPS = 20  # clean steps in a row before `ok`; a run needs as many to show a fault
_STATES: tuple[BenchState, ...] = ("no_data", "monitoring", "unfamiliar", "learning", "idle")


class StatusTracker:
    def __init__(self) -> None:
        self.state: BenchState = "no_data"
        self.quiet_verdict: Verdict = "unknown"  # the latest, had no alarm sounded
        self._clean = 0

    def states(self, block: Screened, findings: Findings, has_model: bool) -> list[BenchState]:
        learning = block.cases & (not has_model)
        codes = findings.diagnosed + 2 * findings.unfamiliar + 3 * learning + 4 * block.idle
        states = [_STATES[code] for code in codes.tolist()]
        self.state = states[-1]
        return states

    def verdicts(self, findings: Findings, sounding: Flags, troubled: Flags) -> list[Verdict]:
        """It worsens at once and returns to `ok` slowly, so that it does not flicker.

        By step: an alarm is heard; any alarm is active or in its on-delay.
        """
        clean = findings.judged & ~troubled & ~findings.unjudged.any(axis=1)
        verdicts: list[Verdict] = []
        for sounds, is_judged, is_clean in zip(
            sounding.tolist(), findings.judged.tolist(), clean.tolist(), strict=True
        ):
            self._clean = self._clean + 1 if is_clean else 0
            is_calm = self._clean > CALM_STEPS
            self.quiet_verdict = "ok" if is_calm else "partial" if is_judged else "unknown"
            verdicts.append("fault" if sounds else self.quiet_verdict)
        return verdicts

    def reset(self, state: BenchState) -> None:
        self.state, self.quiet_verdict, self._clean = state, "unknown", 0
