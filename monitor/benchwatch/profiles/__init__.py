"""Ready-made, commented configs for kinds of bench."""

from pathlib import Path

from benchwatch_bn.errors import InputError, suggestion

PROFILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def profile_text(name: str) -> str:
    if name not in PROFILES:
        raise InputError(f"no profile is called {name!r}; {suggestion(name, PROFILES)}")
    return PROFILES[name].read_text(encoding="utf-8")
