"""MQTT payloads of every kind, turned into readings."""
