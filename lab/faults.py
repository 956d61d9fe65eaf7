"""One vocabulary of faults, for Kubernetes and for the cloud."""

import abc
import dataclasses
import re
import threading

HANG = "hang"
RESET = "reset"
CUT_OFF = "cut-off"
RESET_AFTER = "reset-after"
EXPIRED_CONTINUE = "expired-continue"
EXPIRED_TOKEN = "expired-token"
KINDS = (HANG, RESET, CUT_OFF, RESET_AFTER, EXPIRED_CONTINUE, EXPIRED_TOKEN)


@dataclasses.dataclass(frozen=True)
class Logged:
    """A request that arrived, and the fault that it met, if any."""

    method: str
    path: str
    query: str
    fault: int | str | None = None


@dataclasses.dataclass
class Fault:
    """See :meth:`Faults.inject`."""

    kind: int | str
    method: str
    path: str
    query: str
    skip: int
    times: int | None
    message: str
    plain: bool
    retry_after: int | None
    seconds: float

    def matches(self, method: str, path: str, query: str) -> bool:
        is_next_page = re.search(r"(^|&)continue=[^&]", query)
        return bool(
            re.fullmatch(self.method, method)
            and re.search(self.path, path)
            and re.search(self.query, query)
            and (self.kind != EXPIRED_CONTINUE or is_next_page)
        )


class Faults(abc.ABC):
    """What a test sees of a server's faults and its request log."""

    def inject(
        self,
        kind: int | str,
        *,
        method: str = ".*",
        path: str = "",
        query: str = "",
        nth: int | None = None,
        times: int | None = None,
        message: str = "Injected fault",
        plain: bool = False,
        retry_after: int | None = None,
        seconds: float = 120,
    ) -> None:
        """Make matching requests fail.

        :param kind: an HTTP status; ``hang``; ``reset``; ``cut-off`` (carry
            it out, send half the body); ``reset-after`` (carry it out, then
            reset); ``expired-continue`` (410 for a list's next page) or
            ``expired-token`` (401, and the cloud forgets the token).
        :param method: a regular expression for the whole method.
        :param path: a regular expression, searched for. Likewise ``query``.
        :param nth: start at the n-th matching request from now, from 1.
        :param times: how many fail. The default is one with ``nth`` and for
            the two expiries, and otherwise all until :meth:`clear`.
        :param plain: answer in plain text instead of the service's JSON.
        :param retry_after: the header's seconds; 1 by default for a 429.
        :param seconds: how long a hang lasts before the connection is reset.
        """
        if not isinstance(kind, int) and kind not in KINDS:
            raise ValueError(f"{kind!r} is no status and not one of {KINDS}")
        if times is None and (
            nth is not None or kind in (EXPIRED_CONTINUE, EXPIRED_TOKEN)
        ):
            times = 1
        if retry_after is None and kind == 429:
            retry_after = 1
        self.add(
            Fault(
                kind=kind,
                method=method,
                path=path,
                query=query,
                skip=(nth or 1) - 1,
                times=times,
                message=message,
                plain=plain,
                retry_after=retry_after,
                seconds=seconds,
            )
        )

    @abc.abstractmethod
    def add(self, fault: Fault) -> None: ...

    @abc.abstractmethod
    def clear(self) -> None:
        """Remove every fault, and reset the requests that hang."""

    @property
    @abc.abstractmethod
    def requests(self) -> list[Logged]:
        """Every request since :meth:`clear_log`, oldest first."""

    @abc.abstractmethod
    def clear_log(self) -> None: ...


class FaultTable(Faults):
    """The faults of a server that runs in this process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._faults: list[Fault] = []
        self._log: list[Logged] = []

    def add(self, fault: Fault) -> None:
        with self._lock:
            self._faults.append(fault)

    def clear(self) -> None:
        with self._lock:
            self._faults = []

    @property
    def requests(self) -> list[Logged]:
        return list(self._log)

    def clear_log(self) -> None:
        self._log = []

    def holds(self, fault: Fault) -> bool:
        return any(fault is other for other in self._faults)

    def meet(self, method: str, path: str, query: str) -> Fault | None:
        """Log a request, and return the first fault that is due for it."""
        with self._lock:
            due = None
            for fault in self._faults:
                if fault.times == 0 or not fault.matches(method, path, query):
                    continue
                if fault.skip:
                    fault.skip -= 1
                elif due is None:
                    due = fault
            if due and due.times is not None:
                due.times -= 1
            self._log.append(
                Logged(method, path, query, due.kind if due else None)
            )
            return due
