"""Rules and reasons, given damaged objects and hostile text.

Rules are called directly, because the judge hides their exceptions.
"""

import contextlib
import dataclasses
import datetime
import unicodedata

import hypothesis
from hypothesis import strategies as st
import testtools

from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.clients import readers
from magnum_cluster_api_fix.model import cloud
from magnum_cluster_api_fix.model import kinds
from magnum_cluster_api_fix.model import remains
from magnum_cluster_api_fix.model import rows
from magnum_cluster_api_fix.model import snapshot as snapshots
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.verdict import Outcome
from magnum_cluster_api_fix.observe import observer
from magnum_cluster_api_fix.rules import judge
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules import wording
from tests.unit import test_properties_support as support

RULES = judge.load_rules()
ASKED_AT = datetime.datetime(2026, 1, 31, tzinfo=datetime.timezone.utc)


def rows_deleting(whole, name=support.GROUP, asked_at=ASKED_AT):
    """Return the cluster's row, and the group being deleted, if any."""
    status, reason = rows.DELETE_IN_PROGRESS, stamp.render(asked_at)
    group = rows.GroupRow("g", name, status, reason, asked_at, whole)
    row = rows.ClusterRow(
        support.UUID,
        "cluster",
        status if whole else rows.UPDATE_IN_PROGRESS,
        None,
        asked_at,
        project_id=support.PROJECT,
        stack_id=support.STACK,
        groups=(group,),
    )
    return row, None if whole else group


def read_all(raws):
    found = []
    for kind, raw in raws:
        with contextlib.suppress(errors.ServiceError):
            found.append(readers.read_object(kind, raw))
    return tuple(found)


def several(strategy):
    return st.lists(strategy, max_size=4).map(tuple)


failures = st.builds(
    snapshots.Failure,
    st.sampled_from(
        (
            snapshots.Call(snapshots.KUBERNETES, "list", "machines"),
            snapshots.Call(snapshots.NOVA, "list", "servers"),
            snapshots.Call(snapshots.OCTAVIA, "list", "loadbalancers"),
        )
    ),
    st.sampled_from(snapshots.Problem),
    support.texts,
)
views = st.builds(
    snapshots.CloudView,
    servers=st.none()
    | several(
        st.builds(
            cloud.Server,
            st.just("server") | support.texts,
            support.texts.map(f"{support.MACHINE}{{}}".format),
            status=st.just("ERROR") | support.texts,
            locked=st.booleans(),
            fault=support.texts,
        )
    ),
    balancers=st.none()
    | several(st.builds(cloud.Balancer, support.texts, status=support.texts)),
    blocking_ports=several(st.builds(cloud.Port, support.texts)),
    credential_refused=st.booleans(),
    failures=st.just(()) | several(failures),
)


@st.composite
def deletions(draw):
    row, group = rows_deleting(
        draw(st.booleans()), draw(st.just(support.GROUP) | support.texts)
    )
    chosen = draw(
        st.lists(
            st.sampled_from((*support.OBJECTS, support.FOREIGN)), max_size=6
        )
    )
    raws = [(kind, draw(support.damaged(raw))) for kind, raw in chosen]
    top = read_all([(kinds.CLUSTER, draw(support.damaged(support.CLUSTER)))])
    snapshot = snapshots.Snapshot(
        row,
        ASKED_AT + datetime.timedelta(hours=draw(st.sampled_from((0, 1, 99)))),
        cluster=draw(st.sampled_from((*top, None))),
        topology=readers.Topology((), draw(support.texts)),
        objects=read_all(raws),
        secret_missing=draw(st.booleans()),
        class_missing=draw(st.booleans()),
        cloud=draw(st.none() | views),
        failures=draw(st.just(()) | several(failures)),
    )
    return remains.of(snapshot, group)


class RulesTestCase(testtools.TestCase):
    def assert_storable(self, reason, limit=1000):
        self.assertLessEqual(len(reason), limit)
        for character in set(reason):
            self.assertLessEqual(len(character.encode()), 3)
            self.assertNotIn(
                unicodedata.category(character), ("Cc", "Cf", "Zl", "Zp")
            )

    def explain(self, deletion):
        """Check all that is said of it, and return the rules that spoke."""
        spoke = {name for name, rule in RULES.items() if [*rule(deletion)]}
        verdict = judge.Judge(RULES).judge(deletion)
        if verdict.outcome is not Outcome.FINISH:
            reason = wording.waiting(verdict)
            self.assert_storable(reason)
            self.assertEqual(ASKED_AT, stamp.parse(reason))
            self.assertIn(f"[{verdict.blockers[0].cause.code}]", reason)
            self.assertIn("Next step (", reason)
            self.assert_storable(wording.deleting_groups([verdict] * 2))
        return spoke


class RulesTest(RulesTestCase):
    def troubled(self, whole, raws):
        row, group = rows_deleting(whole)
        objects = read_all(raws)
        down = snapshots.Failure(
            snapshots.Call(snapshots.NOVA, "list", "servers"),
            snapshots.Problem.DOWN,
        )
        snapshot = snapshots.Snapshot(
            row,
            ASKED_AT + datetime.timedelta(hours=1),
            cluster=next(
                (o for o in objects if o.kind == kinds.CLUSTER), None
            ),
            objects=tuple(o for o in objects if o.kind != kinds.CLUSTER),
            secret_missing=True,
            cloud=snapshots.CloudView(
                balancers=(cloud.Balancer("balancer"),),
                servers=() if whole else (cloud.Server("x", ""),),
                blocking_ports=(cloud.Port("port"),),
            ),
            failures=(down,),
        )
        return remains.of(snapshot, group)

    def test_each_field_damaged_in_turn_reaches_every_rule(self):
        spoke = set()
        below = [support.OBJECTS[0], support.OBJECTS[3], support.FOREIGN]
        hostile = "\x00\x1b[0m\U0001f4a5{0}\n\ud800 word" * 40
        for kind, raw in support.EVERY_OBJECT:
            company = below if kind == kinds.CLUSTER else []
            for path in support.paths(raw):
                for new in (support.MISSING, None, 7, [[]], hostile):
                    raws = [(kind, support.replaced(raw, path, new)), *company]
                    for whole in (False, True):
                        spoke |= self.explain(self.troubled(whole, raws))
        self.assertNotEqual({}, RULES)
        self.assertEqual(set(RULES), spoke)

    @support.settings
    @hypothesis.given(deletions())
    def test_any_snapshot_is_explained(self, deletion):
        self.explain(deletion)

    @support.settings
    @hypothesis.given(deletions(), failures)
    def test_failed_read_never_finishes_anything(self, deletion, failure):
        hypothesis.assume(failure.problem is not snapshots.Problem.FORBIDDEN)
        empty = dataclasses.replace(
            deletion.snapshot,
            cluster=None,
            objects=(),
            failures=(),
            cloud=snapshots.CloudView(servers=(), balancers=()),
        )

        def outcome(snapshot):
            return judge.outcome_of(remains.of(snapshot, deletion.group))

        self.assertIs(Outcome.FINISH, outcome(empty))
        for unread in (
            {"failures": (failure,)},
            {"cloud": dataclasses.replace(empty.cloud, failures=(failure,))},
            {"cloud": snapshots.CloudView()},
            {"cloud": None},
            {"cluster_read": False},
            {"whole_cluster": False},
        ):
            snapshot = dataclasses.replace(empty, **unread)
            self.assertIs(Outcome.WAIT, outcome(snapshot), unread)


class OneObject:
    """A management cluster with one object, and a cloud with nothing."""

    def __init__(self, kind, raw):
        self._kind, self._raw = kind, raw

    def get(self, *args):
        return None

    def of_cluster(self, kind, *args):
        return [self._raw] if kind == self._kind else []

    def _nothing(self, *args, **kwargs):
        return []

    servers = server_groups = balancers = ports = _nothing
    server = get


class LastObjectTest(testtools.TestCase):
    def outcome(self, whole, kind, raw):
        row, group = rows_deleting(whole, asked_at=observer.now())
        world = OneObject(kind, raw)
        snapshot = observer.Observer(world, world).observe(
            row, snapshots.Policy(), [group]
        )
        return judge.outcome_of(remains.of(snapshot, group))

    def test_damaged_object_still_keeps_its_row(self):
        label = ("metadata", "labels", kinds.GROUP_LABEL)
        for whole in (False, True):
            self.assertIs(Outcome.FINISH, self.outcome(whole, None, None))
        for kind, raw in dict(support.OBJECTS).items():
            for path, new, damaged in support.each_damage(raw):
                # Such an object is readable, and another group's.
                foreign = kind == kinds.OS_CLUSTER or (
                    new == "text" and path in (label, ("metadata", "name"))
                )
                for whole in (True,) if foreign else (False, True):
                    self.assertIs(
                        Outcome.WAIT,
                        self.outcome(whole, kind, damaged),
                        (kind.name, path, new),
                    )


class TextTest(RulesTestCase):
    @support.settings
    @hypothesis.given(support.texts | st.text())
    def test_any_text_becomes_storable(self, raw):
        self.assert_storable(text.printable(raw), len(raw))
        self.assert_storable(text.quote(raw), 302)
        scrubbed = text.scrub(raw)
        self.assert_storable(scrubbed, len(scrubbed))

    @support.settings
    @hypothesis.given(st.lists(support.texts, min_size=1), st.booleans())
    def test_any_group_names_make_a_storable_reason(self, names, recently):
        groups = [rows_deleting(False, name)[1] for name in names]
        self.assert_storable(wording.failed_groups(groups, recently=recently))
