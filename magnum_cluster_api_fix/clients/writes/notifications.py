"""Sending notifications through Magnum's notifier."""

from collections.abc import Iterator
from collections.abc import Mapping
import contextlib
import logging.handlers
import sys
from typing import Any

from magnum.common import rpc
from oslo_config import cfg
import oslo_messaging

from magnum_cluster_api_fix import upstream
from magnum_cluster_api_fix.clients import errors
from magnum_cluster_api_fix.model.calls import Api
from magnum_cluster_api_fix.model.calls import Call
from magnum_cluster_api_fix.model.calls import Problem
from magnum_cluster_api_fix.model.calls import Verb


def send(event_type: str, payload: Mapping[str, Any]) -> None:
    with notifier():
        rpc.get_notifier().prepare(retry=1).info(
            upstream.admin_context(), event_type, dict(payload)
        )


@contextlib.contextmanager
def notifier() -> Iterator[None]:
    """Connect if need be, and raise what oslo.messaging would only log."""
    logged = logging.handlers.BufferingHandler(sys.maxsize)
    logged.setLevel(logging.ERROR)
    logger = logging.getLogger("oslo_messaging.notify")
    logger.addHandler(logged)
    try:
        if rpc.NOTIFIER is None:
            rpc.set_defaults(control_exchange="magnum")
            rpc.init(cfg.CONF)
            # By default a notifier waits for its broker for ever.
            rpc.NOTIFIER = rpc.get_notifier().prepare(retry=1)
        yield
        failed = bool(logged.buffer)
    except oslo_messaging.MessagingException:
        failed = True
    finally:
        logger.removeHandler(logged)
    if failed:
        call = Call(Verb.CREATE, Api.NOTIFICATIONS)
        raise errors.ServiceError(call, Problem.DOWN, "it was not sent")
