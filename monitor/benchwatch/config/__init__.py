"""A bench's config: its keys, their checks, and reading it."""

from benchwatch.config.loading import load_config, parse_config
from benchwatch.config.schema import Config, FaultConfig, SensorConfig
from benchwatch.config.values import Duration, duration_text

__all__ = [
    "Config",
    "Duration",
    "FaultConfig",
    "SensorConfig",
    "duration_text",
    "load_config",
    "parse_config",
]
