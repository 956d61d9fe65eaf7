"""The whole lab. Import it before anything else that does I/O."""

from lab.magnum import pristine

# isort: split
import datetime
import itertools

import fixtures

from lab import aging
from lab import cluster
from lab import seed
from lab.fake_cloud import fixture as cloud_fixture
from lab.fake_cloud import identity as cloud_identity
from lab.fake_cloud import state
from lab.fake_controllers import fixture as controllers_fixture
from lab.kube import client
from lab.kube import fixture as kube_fixture
from lab.magnum import config
from lab.magnum import fixture as magnum_fixture
from lab.magnum import rows

#: The generation that the installed driver can talk to.
DEFAULT_GENERATION = "old" if pristine.DRIVER_VERSION < (0, 24) else "new"


class Lab(fixtures.Fixture):
    """Magnum, Kubernetes, its controllers and a cloud, all empty.

    A process has one lab at a time.

    :param plugin: False leaves upstream's driver alone.
    :param generation: ``old``, ``new`` or ``v1beta2``.
    :param proxied: see :class:`lab.kube.fixture.Kube`; likewise ``real_gc``.
    :param identity: a real Keystone, instead of the stand-in.
    :param database_url: a database to empty and use, instead of SQLite.
    :param conf: more sections for magnum.conf.
    """

    def __init__(
        self,
        plugin: bool = True,
        generation: str | None = None,
        *,
        proxied: bool = True,
        real_gc: bool = False,
        identity: cloud_identity.Identity | None = None,
        database_url: str | None = None,
        transport_url: str = "fake:/",
        conf: config.Sections | None = None,
    ) -> None:
        super().__init__()
        self.generation = generation or DEFAULT_GENERATION
        self.kube = kube_fixture.Kube(self.generation, proxied, real_gc)
        self.cloud = cloud_fixture.Cloud(identity)
        self.magnum = magnum_fixture.Magnum(
            self.kube, self.cloud, plugin, database_url, transport_url, conf
        )
        self.controllers = controllers_fixture.Controllers(
            self.kube, self.cloud
        )
        self._numbers = itertools.count(1)

    def _setUp(self) -> None:
        for part in (self.kube, self.cloud, self.magnum, self.controllers):
            self.useFixture(part)

    def seed_cluster(
        self,
        name: str | None = None,
        groups: dict[str, int] | None = None,
        project: str | None = None,
        labels: dict[str, str] | None = None,
        pin_driver: bool | str = False,
        stack_id: str | None = None,
        *,
        masters: int = 1,
        workers: int = 1,
        flavors: dict[str, str] | None = None,
        manager: str = client.UPSTREAM_MANAGER,
    ) -> cluster.Cluster:
        """Write a ``CREATE_COMPLETE`` cluster directly. No request is logged.

        Names of objects and servers are the same in every run.

        :param groups: node counts by name, beside the two default groups.
        :param pin_driver: store upstream's driver name, or the given one,
            in the template.
        :param flavors: flavor names by group, where not the default.
        :param manager: the field manager of the topology's entries. Any but
            upstream's makes its removal ineffective in the new generation.
        """
        number = next(self._numbers)
        context = self.magnum.context(project)
        # Spares Magnum 18 to 22 a call to Keystone for each query.
        context.is_admin = context.all_tenants = True
        template = rows.create_template(context, _driver(pin_driver))
        row = rows.new_cluster(
            context, template, name or f"cluster-{number}", labels
        )
        row.stack_id = stack_id or f"kube-{number:05d}"
        row.status = "CREATE_COMPLETE"
        row.coe_version = rows.KUBE_TAG
        rows.store_certificates(context, row)
        row.create()
        counts = {
            cluster.MASTER: masters,
            cluster.WORKER: workers,
            **(groups or {}),
        }
        group_rows = [
            rows.new_group(
                context,
                row,
                group,
                count,
                role="master" if group == cluster.MASTER else "worker",
                is_default=group in (cluster.MASTER, cluster.WORKER),
                flavor_id=(flavors or {}).get(group, state.FLAVOR),
                status="CREATE_COMPLETE",
            )
            for group, count in counts.items()
        ]
        for group_row in group_rows:
            if group_row.is_default:
                group_row.stack_id = row.stack_id
            group_row.create()
        seed.Seeder(self, row, group_rows).seed(manager)
        return cluster.Cluster(self, row)

    def create_cluster(
        self,
        name: str | None = None,
        groups: dict[str, int] | None = None,
        project: str | None = None,
        labels: dict[str, str] | None = None,
        pin_driver: bool | str = False,
        *,
        masters: int = 1,
        workers: int = 1,
        wait: bool = True,
    ) -> cluster.Cluster:
        """Create a cluster through Magnum's handler and upstream's driver.

        :param wait: False returns straight after the handler, with the
            cluster in progress. There can then be no ``groups``.
        """
        if groups and not wait:
            raise ValueError("Groups can be added only to a finished cluster")
        context = self.magnum.context(project)
        template = rows.create_template(context, _driver(pin_driver))
        name = name or f"cluster-{next(self._numbers)}"
        row = rows.new_cluster(context, template, name, labels)
        self.magnum.clusters.cluster_create(context, row, masters, workers, 60)
        made = cluster.Cluster(self, row)
        if wait:
            self.run()
        if groups:
            for group, count in groups.items():
                made.create_group(group, count)
            self.run()
        return made

    def clusters(self) -> list[cluster.Cluster]:
        """Return every cluster that Magnum has a row for."""
        found = cluster.Row.list(self.magnum.admin_context())
        return [cluster.Cluster(self, row) for row in found]

    def run(self, rounds: int = 20, check: bool = True) -> list[Exception]:
        """Let the controllers settle and Magnum poll, until nothing changes.

        Stops quietly after ``rounds``. ``check`` is as for ``Magnum.poll``.
        """
        errors = []
        self.controllers.settle()
        for _ in range(rounds):
            before = self._fingerprint()
            errors += self.magnum.poll(check)
            if not self.controllers.settle() and before == self._fingerprint():
                break
        return errors

    def pass_time(self, **delta: float) -> None:
        """Make everything older, by a ``timedelta`` of these arguments.

        No controller and no poll runs. See :mod:`lab.aging`.
        """
        aging.age(self, datetime.timedelta(**delta))

    def run_for(
        self, minutes: int, every: int = 5, check: bool = True
    ) -> list[Exception]:
        """Let time pass, with a :meth:`run` first and after each stretch."""
        errors = self.run(check=check)
        for passed in range(0, minutes, every):
            self.pass_time(minutes=min(every, minutes - passed))
            errors += self.run(check=check)
        return errors

    def _fingerprint(self) -> object:
        """Return what a poll can change without the controllers noticing."""
        context = self.magnum.admin_context()
        statuses = [
            (row.uuid, row.status, row.status_reason)
            for parent in cluster.Row.list(context)
            for row in (parent, *cluster.Group.list(context, parent.uuid))
        ]
        cloud = self.cloud
        tables = (
            cloud.balancers,
            cloud.floating_ips,
            cloud.server_groups,
            cloud.credentials,
        )
        return statuses, [len(table) for table in tables]


def _driver(pin: bool | str) -> str | None:
    return rows.UPSTREAM_DRIVER if pin is True else pin or None
