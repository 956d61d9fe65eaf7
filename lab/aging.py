"""Lets time pass without waiting, by moving every stored time back.

The API server stamps objects by the real clock, and so does a command in a
process of its own, so no clock is changed. In Kubernetes objects and in
Magnum's reasons, a time is text like ``2026-01-31T12:00:00``.
"""

import datetime
import functools
import re

from magnum.db.sqlalchemy import models
import sqlalchemy

from lab import parts
from lab.fake_cloud import state
from lab.magnum import database

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")


def age(lab: parts.Parts, by: datetime.timedelta) -> None:
    with lab.controllers.lock:
        lab.kube.rewrite_all(functools.partial(_earlier, by=by))
        _age_records(by)
        for table in state.PROJECT_TABLES:
            for resource in state.where(getattr(lab.cloud, table)):
                resource.created_at -= by
        # Its caches go by the clock, and would have expired.
        lab.magnum.drop_caches()


def _earlier(text: str, by: datetime.timedelta) -> str:
    def moved(found: re.Match[str]) -> str:
        moment = datetime.datetime.fromisoformat(found[0]) - by
        return moment.isoformat(timespec="seconds")

    return _TIME.sub(moved, text)


def _age_records(by: datetime.timedelta) -> None:
    with database.engine().begin() as connection:
        for model in (models.Cluster, models.NodeGroup):
            table = model.__table__
            for row in connection.execute(table.select()).fetchall():
                reason = row.status_reason
                values = {
                    "created_at": row.created_at - by,
                    "updated_at": row.updated_at and row.updated_at - by,
                    "status_reason": reason and _earlier(reason, by),
                }
                update = sqlalchemy.update(table).where(table.c.id == row.id)
                connection.execute(update.values(values))
