"""Each way to change or reuse a resource that ``docs/resources.md`` lists.

A function here makes one, and yields each resource that must then stay, with
words that the plan must give as its reason.
"""

from collections.abc import Iterator

from lab.real_cloud.account import Json

Kept = Iterator[tuple[Json, str]]
