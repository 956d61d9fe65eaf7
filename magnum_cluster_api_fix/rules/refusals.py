"""The words for a request that is refused, or that upstream fails."""

import dataclasses

from magnum_cluster_api_fix.model import records
from magnum_cluster_api_fix.model import stamp
from magnum_cluster_api_fix.model.calls import Failure
from magnum_cluster_api_fix.model.verdict import Actor
from magnum_cluster_api_fix.model.verdict import Cause
from magnum_cluster_api_fix.rules import catalog
from magnum_cluster_api_fix.rules import text
from magnum_cluster_api_fix.rules.causes import access

_AGAIN = "send the request again"
_LONGEST_SUMMARY_IN_A_NOTE = 200


@dataclasses.dataclass(frozen=True)
class Refusal:
    """Why a request cannot be carried out, in words for the tenant."""

    cause: Cause
    summary: str
    # What the tenant does before repeating it. Empty: the operator must act.
    remedy: str = ""
    # What is better said after the first full stop, such as a version.
    more: str = ""
    # Whether the same request can succeed after the remedy.
    is_repeatable: bool = True
    # Whether Cluster API may have got the request all the same.
    may_have_begun: bool = False


@dataclasses.dataclass(frozen=True)
class Refused:
    """A refusal, and the request that got it."""

    refusal: Refusal
    # What became of the request, as in "The cluster was not created".
    outcome: str
    # How the tenant repeats it.
    again: str = _AGAIN

    def as_reason(self) -> str:
        """Return the ``status_reason`` of a record that has failed for it."""
        refusal = self.refusal
        parts = (
            f"[{refusal.cause.code}] {self.outcome}.",
            refusal.summary,
            self._next_step(),
            refusal.more,
        )
        return " ".join(filter(None, parts))

    def as_note(self) -> dict[stamp.Note, str]:
        """Return the note for a record whose earlier operation goes on."""
        summary = self.refusal.summary.removesuffix(".")
        summary = text.shorten(summary, _LONGEST_SUMMARY_IN_A_NOTE)
        said = text.one_sentence(self._with(summary))
        return {stamp.Note.REFUSED: said}

    def as_error(self) -> str:
        """Return the error of a call whose caller waits for the answer."""
        said = self._with(self.refusal.summary.removesuffix("."))
        return f"{text.for_the_client(said)} {self.refusal.more}".rstrip()

    def _with(self, summary: str) -> str:
        lead = f"{self.outcome} ({self.refusal.cause.code})"
        return f"{lead}: {summary}. {self._next_step()}"

    def _next_step(self) -> str:
        actor, remedy = Actor.TENANT, self.refusal.remedy
        if not remedy:
            actor = Actor.OPERATOR
            code = self.refusal.cause.code
            remedy = f"Contact the operator and quote the code {code}"
        then = f", and then {self.again}" if self.refusal.is_repeatable else ""
        return f"Next step ({actor.value}): {remedy}{then}."


NO_CLUSTER = Refusal(
    catalog.CLUSTER_MISSING,
    "The cluster's Cluster object is missing, or is being deleted.",
)
NOT_YET_CREATED = Refusal(
    catalog.OPERATION_FAILED,
    "Cluster API does not have the new cluster yet.",
    "Wait a minute",
)
NEVER_CREATED = Refusal(
    catalog.OPERATION_FAILED,
    "The cluster's create has failed before Cluster API had it.",
    "Create another cluster in its place",
    is_repeatable=False,
)
NO_ENTRY = Refusal(
    catalog.OPERATION_FAILED,
    "Cluster API does not have this node group.",
    "Delete the node group, and create it again",
    is_repeatable=False,
)
LOCK_BUSY = Refusal(
    catalog.LOCK_BUSY,
    "Another operation is at work on the cluster.",
    "Wait a few minutes",
)
KEEPS_CHANGING = dataclasses.replace(
    LOCK_BUSY, summary="Cluster API keeps changing the cluster's objects."
)
DATABASE_DOWN = Refusal(catalog.SERVICE_DOWN, "Magnum's database failed.")
CLOUD_DOWN = Refusal(
    catalog.SERVICE_DOWN, "A service of the cloud is unavailable."
)
UNKNOWN = Refusal(
    catalog.OPERATION_FAILED,
    "Magnum had an error, which is in the conductor's log.",
)


def invalid(summary: str) -> Refusal:
    """Return the refusal for a mistake in the tenant's own request."""
    return Refusal(catalog.OPERATION_FAILED, summary, "Correct that")


def quoting(speaker: str, message: str) -> Refusal:
    """Return the refusal for a message that is about the tenant's request."""
    return invalid(f"{speaker}{text.ending(stamp.without_marks(message))}")


def over_quota(message: str) -> Refusal:
    return dataclasses.replace(
        quoting("The project's quota is full", message),
        cause=catalog.QUOTA_EXCEEDED,
        remedy="Free some resources or ask for more quota",
    )


def of_failure(failure: Failure) -> Refusal:
    """Return the refusal for a call of Magnum's that has failed."""
    blocker = access.blocker_for(failure)
    return Refusal(blocker.cause, blocker.summary)


def _was_not(refusal: Refusal) -> str:
    return "may not have been" if refusal.may_have_begun else "was not"


def of_new_cluster(refusal: Refusal, uuid: str) -> Refused:
    return Refused(
        refusal,
        f"The cluster {_was_not(refusal)} created",
        f"delete it with `openstack coe cluster delete {uuid}` and create it "
        "again",
    )


def of_new_group(refusal: Refusal, cluster: str, group: str) -> Refused:
    return Refused(
        refusal,
        f"The node group {_was_not(refusal)} created",
        f"delete it with `openstack coe nodegroup delete {cluster} {group}` "
        "and create it again",
    )


def of_group(refusal: Refusal, name: str) -> Refused:
    if refusal is NO_ENTRY and name in records.DEFAULT_GROUPS:
        # Such a group can be deleted only with its cluster.
        refusal = Refusal(NO_ENTRY.cause, NO_ENTRY.summary)
    end = "may have been lost" if refusal.may_have_begun else "was refused"
    outcome = f"The request for node group {text.names([name])} {end}"
    return Refused(refusal, outcome)


def of_upgrade(refusal: Refusal) -> Refused:
    if refusal.may_have_begun:
        return Refused(refusal, "The upgrade may not have started")
    return Refused(refusal, "The upgrade was not started")
