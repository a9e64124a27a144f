"""How the connection is doing."""

from dataclasses import dataclass, field


@dataclass
class ConnectionHealth:
    connected: bool = False
    protocol: str | None = None
    connects: int = 0
    problem: str | None = None
    received: int = 0
    dropped_readings: int = 0
    dropped_commands: int = 0
    refused_publishes: int = 0
    refused_topics: set[str] = field(default_factory=set)
