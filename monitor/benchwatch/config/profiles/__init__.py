"""Ready-made, commented configs for kinds of bench."""

from pathlib import Path

from benchwatch.config.checks import check_known

PROFILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def profile_text(name: str) -> str:
    check_known(name, PROFILES, "profile")
    return PROFILES[name].read_text(encoding="utf-8")
