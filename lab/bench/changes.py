"""Measurements of creates and resizes, beside upstream."""

import uuid

from lab.bench import copies
from lab.bench import fleet
from lab.bench import measures
from lab.bench.measures import GROUP
from lab.bench.measures import Table

_RESIZES = 100
_EVENTS = 5000


def changes() -> Table:
    """Steady rounds over resizes and a waiting create"""
    yield "Round", *measures.COLUMNS
    with measures.new_lab() as lab:
        cluster = lab.seed_cluster(groups={GROUP: 2}, project="own-project")
        cluster.hold("drain", GROUP)
        cluster.resize(GROUP, 1)
        lab.run_for(minutes=60, every=60)
        copies.Original(lab, cluster).copy(_RESIZES - 1)
        label = f"{_RESIZES} resizes that a budget blocks"
        yield from measures.both_sides(
            lab, label, lambda _: fleet.run_together(lab.magnum.status_jobs), 3
        )
    with measures.new_lab() as lab:
        lab.cloud.without_hosts.add(lab.cloud.project)
        lab.create_cluster()
        lab.run_for(minutes=5)
        yield from measures.both_sides(
            lab, "a waiting create", lab.magnum.poll
        )
        lab.kube.store_together(map(_warning, range(_EVENTS)))
        label = f"the same, among {_EVENTS:,} others' Events"
        yield from measures.both_sides(lab, label, lab.magnum.poll)


def _warning(number: int) -> dict[str, object]:
    about = {"kind": "Machine", "name": "other", "uid": str(uuid.uuid4())}
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"other.{number}", "uid": str(uuid.uuid4())},
        "involvedObject": about,
        "type": "Warning",
        "reason": "FailedDrainNode",
        "message": "Another cluster's trouble.",
    }
