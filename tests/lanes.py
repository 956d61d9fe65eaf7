"""How thorough this run is. ``tools/run test`` sets these variables."""

import os

#: Also run the variants that are too slow for every change.
EXHAUSTIVE = os.environ.get("LAB_EXHAUSTIVE") == "1"
_QUICK = os.environ.get("LAB_QUICK") == "1"
#: How many examples a property test that needs no lab gets.
EXAMPLES = 600 if EXHAUSTIVE else 30 if _QUICK else 150
