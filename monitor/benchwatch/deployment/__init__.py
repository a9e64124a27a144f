"""The files in deploy/, from any install, and the dashboard fitted to a bench."""
