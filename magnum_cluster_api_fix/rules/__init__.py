"""The causes of a wait, and their wording. Nothing here does I/O.

The names here, and the attributes that lead from them, are what a site's
own rule may rely on.
"""

from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Blocker
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.model.work import Deletion

__all__ = ["Actor", "Blocker", "Cause", "Deletion"]
