"""Each change or reuse of a resource in ``docs/reference/resources.md``.

A function here makes one, and yields each resource that must then stay, with
words that the plan must give as its reason.
"""

from collections.abc import Iterator

from lab.real_cloud.account import Json

Kept = Iterator[tuple[Json, str]]
