"""The one word that a consumer needs: whether the test may go on."""

from benchwatch.pipeline.events import Verdict
from benchwatch_bn.arrays import Flags

CALM_STEPS = 20  # clean steps in a row before `ok`; a run needs as many to show a fault


class VerdictKeeper:
    """It worsens at once and returns to `ok` slowly, so that it does not flicker."""

    def __init__(self) -> None:
        self.quiet: Verdict = "unknown"  # the latest, had no alarm sounded
        self._clean = 0

    def follow(self, sounding: Flags, judged: Flags, clean: Flags) -> list[Verdict]:
        """By step: an alarm sounds; some sensor was judged; all were, and no condition holds."""
        verdicts: list[Verdict] = []
        for sounds, is_judged, is_clean in zip(
            sounding.tolist(), judged.tolist(), clean.tolist(), strict=True
        ):
            self._clean = self._clean + 1 if is_judged and is_clean else 0
            self.quiet = "ok" if self._clean > CALM_STEPS else "partial" if is_judged else "unknown"
            verdicts.append("fault" if sounds else self.quiet)
        return verdicts

    def forget(self) -> None:
        self.quiet, self._clean = "unknown", 0
