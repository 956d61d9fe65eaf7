"""Measurements of the health task over idle clusters, beside upstream."""

import functools

from lab import fixture
from lab.bench import copies
from lab.bench import fleet
from lab.bench import measures
from lab.bench.measures import Table

# Upstream's round over 1,000 clusters would take a quarter of an hour.
_UPSTREAMS_SAMPLE = 10


def health() -> Table:
    """A steady round of the health task"""
    yield (
        *("Clusters", "Machines in each", "Driver", "Kubernetes requests"),
        *("Database writes", *measures.TIMES, "Ratio"),
    )
    for clusters, machines, sample in (
        (measures.scaled(200), 2, None),
        (measures.scaled(1000), 10, _UPSTREAMS_SAMPLE),
    ):
        with measures.new_lab() as lab:
            first = lab.seed_cluster(workers=machines - 1, project="own-idle")
            copies.Original(lab, first).copy(clusters - 1)
            # It writes each cluster's health. SQLite takes one writer.
            lab.magnum.poll_health()
            ours = measures.cost_of(
                lab,
                lambda _: fleet.run_together(
                    lab.magnum.health_jobs, check=True
                ),
                3,
            )
            if {each.row().health_status for each in lab.clusters()} != {
                "HEALTHY"
            }:
                raise RuntimeError("A cluster was not found healthy")
            lab.magnum.restart(plugin=False)
            task = functools.partial(_in_turn, lab, sample)
            theirs = measures.cost_of(lab, task, repeats=0)
        share = (sample or clusters) / clusters
        side = f"upstream, {sample} of them" if sample else "upstream"
        ratio = ours.seconds * share / theirs.seconds
        yield clusters, machines, side, *_columns(theirs), ""
        yield clusters, machines, "package", *_columns(ours), f"{ratio:.3f}"


def _in_turn(lab: fixture.Lab, count: int | None, check: bool) -> None:
    """Run upstream's jobs in turn: in threads, they hang on Magnum 23."""
    for job in lab.magnum.health_jobs()[:count]:
        job()


def _columns(cost: measures.Cost) -> tuple[object, ...]:
    return cost.requests, cost.db_writes, *cost.times()
