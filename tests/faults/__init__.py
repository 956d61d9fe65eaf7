"""Deletions under crashes and failing services.

``LAB_EXHAUSTIVE=1`` runs the combinations that are too slow for every change.
"""

import os

EXHAUSTIVE = os.environ.get("LAB_EXHAUSTIVE") == "1"
