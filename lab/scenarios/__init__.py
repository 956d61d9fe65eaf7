"""Stuck operations and their ways out, on real or simulated controllers."""
