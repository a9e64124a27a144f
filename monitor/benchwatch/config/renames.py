"""Faults and states under the names that the config has for them now."""

from collections.abc import Mapping

from benchwatch.config.schema import Config


def renamed_faults(config: Config) -> dict[str, str]:
    return {f.renamed_from: name for name, f in config.faults.items() if f.renamed_from}


def current_fault(config: Config, name: str) -> str:
    return renamed_faults(config).get(name, name)


def current_state(config: Config, fault: str, state: str) -> str:
    """`fault` is the current name."""
    own = config.faults.get(fault)
    return own.renamed_states.get(state, state) if own else state


def current_truth(config: Config, faults: Mapping[str, str]) -> dict[str, str]:
    named = ((current_fault(config, name), state) for name, state in faults.items())
    return {name: current_state(config, name, state) for name, state in named}
