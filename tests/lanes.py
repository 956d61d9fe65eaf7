"""How thorough this run is. ``tools/run test`` sets these variables."""

import os

#: Also run the variants that are too slow for every change.
EXHAUSTIVE = os.environ.get("LAB_EXHAUSTIVE") == "1"
#: Give property tests only a few examples.
QUICK = os.environ.get("LAB_QUICK") == "1"
