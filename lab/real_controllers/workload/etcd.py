"""A cluster's etcd, as far as KubeadmControlPlane asks: its members.

The messages have only those fields of etcd's rpc.proto that it uses.
"""

import dataclasses
import secrets

import grpc
import proto


class Empty(proto.Message):
    pass


class MemberId(proto.Message):
    """The request of MemberRemove, and that of MoveLeader."""

    id = proto.Field(proto.UINT64, number=1)


class StatusResponse(proto.Message):
    leader = proto.Field(proto.UINT64, number=4)


class ListedMember(proto.Message):
    id = proto.Field(proto.UINT64, number=1)
    name = proto.Field(proto.STRING, number=2)


class MemberListResponse(proto.Message):
    members = proto.RepeatedField(ListedMember, number=2)


@dataclasses.dataclass
class Member:
    id: int
    runs: bool = True


class Etcd:
    def __init__(self) -> None:
        #: By the name of the Node.
        self.members: dict[str, Member] = {}
        self._leader = 0

    def add(self, node: str) -> None:
        self.members[node] = Member(secrets.randbits(63) + 1)

    def runs_on(self, node: str) -> bool:
        return node in self.members and self.members[node].runs

    def has_quorum(self) -> bool:
        return 2 * len(self._running()) > len(self.members)

    def services(self) -> list[grpc.GenericRpcHandler]:
        def call(
            answer: object, request: type, response: type
        ) -> grpc.RpcMethodHandler:
            return grpc.unary_unary_rpc_method_handler(
                answer, request.deserialize, response.serialize
            )

        maintenance = {
            "Status": call(self._status, Empty, StatusResponse),
            "Alarm": call(self._alarms, Empty, Empty),
            "MoveLeader": call(self._move_leader, MemberId, Empty),
        }
        cluster = {
            "MemberList": call(self._list, Empty, MemberListResponse),
            "MemberRemove": call(self._remove, MemberId, Empty),
        }
        service = grpc.method_handlers_generic_handler
        return [
            service("etcdserverpb.Maintenance", maintenance),
            service("etcdserverpb.Cluster", cluster),
        ]

    def _running(self) -> list[int]:
        return [member.id for member in self.members.values() if member.runs]

    async def _status(self, request: Empty, call: object) -> StatusResponse:
        running = self._running()
        if self._leader not in running:
            self._leader = running[0] if self.has_quorum() else 0
        return StatusResponse(leader=self._leader)

    async def _alarms(self, request: Empty, call: object) -> Empty:
        return Empty()

    async def _move_leader(self, request: MemberId, call: object) -> Empty:
        self._leader = request.id
        return Empty()

    async def _list(self, request: Empty, call: object) -> MemberListResponse:
        members = [
            ListedMember(id=member.id, name=node)
            for node, member in self.members.items()
        ]
        return MemberListResponse(members=members)

    async def _remove(self, request: MemberId, call: object) -> Empty:
        self.members = {
            node: member
            for node, member in self.members.items()
            if member.id != request.id
        }
        return Empty()
