"""Writes the table in docs/reference/causes.md from the catalog."""

import re

from magnum_cluster_api_fix.rules import catalog
from tools import stacks

PAGE = stacks.ROOT / "docs/reference/causes.md"

_HEAD = "| Code | Rank | Meaning | Way out | Who |\n|---|---|---|---|---|\n"


def with_current_table(page: str) -> str:
    lines = (
        f"| `{cause.code}` | {cause.rank} | {cause.meaning} | "
        f"{cause.next_step.replace('magnum-cluster-api-fix ', '')} | "
        f"{cause.actor.value} |\n"
        for cause in sorted(catalog.ALL, key=lambda cause: cause.rank)
    )
    before, after = re.split(re.escape(_HEAD) + r"(?:\|.*\n)*", page)
    return before + _HEAD + "".join(lines) + after


if __name__ == "__main__":
    PAGE.write_text(with_current_table(PAGE.read_text("utf-8")), "utf-8")
