"""Real servers around Magnum, for the load and acceptance runs."""
