"""Logs as benches and people save them, read in chunks."""
