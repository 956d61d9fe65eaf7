"""Observe, decide and apply: the only code that writes."""
