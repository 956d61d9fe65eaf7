"""Frozen facts and verdicts. Nothing here does I/O."""
