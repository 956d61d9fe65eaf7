"""Deletions under crashes and failing services.

``LAB_EXHAUSTIVE=1`` runs the combinations that are too slow for every change.
"""

from tests import lanes

EXHAUSTIVE = lanes.EXHAUSTIVE
