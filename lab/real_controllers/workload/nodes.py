"""The Node and the static Pods that a kubelet reports."""

import http

from lab.fake_controllers import meta
from lab.kube import client
from lab.kube.client import Object
from lab.real_controllers.workload import names

_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
_CRASHING = ("etcd", "kube-apiserver")
_COMPONENTS = (*_CRASHING, "kube-controller-manager", "kube-scheduler")
_READY = {
    "status": "True",
    "reason": "KubeletReady",
    "message": "kubelet is posting ready status",
}
_NO_NETWORK = {
    "status": "False",
    "reason": "KubeletNotReady",
    "message": "container runtime network not ready: NetworkReady=false "
    "reason:NetworkPluginNotReady message:Network plugin returns error: cni "
    "plugin not initialized",
}


class Node:
    def __init__(self, kube: client.Client, stack_id: str, name: str) -> None:
        self._kube = kube
        self._name = name
        self._labels = {names.CLUSTER: stack_id}

    def register(
        self, provider_id: str, version: str, is_master: bool, is_ready: bool
    ) -> None:
        labels, spec = dict(self._labels), {"providerID": provider_id}
        if is_master:
            labels[_CONTROL_PLANE] = ""
            spec["taints"] = [{"key": _CONTROL_PLANE, "effect": "NoSchedule"}]
        node = {
            "metadata": {"name": self._name, "labels": labels},
            "spec": spec,
            "status": {
                "conditions": _conditions(is_ready),
                "nodeInfo": {"kubeletVersion": version},
            },
        }
        self._kube.request("POST", self._kube.kinds["Node"].path(None), node)

    def become_ready(self) -> None:
        status = {"conditions": _conditions(is_ready=True)}
        try:
            self._kube.patch_status("Node", self._name, status)
        except client.ApiError as error:
            # Cluster API may have deleted it.
            if error.status != http.HTTPStatus.NOT_FOUND:
                raise

    def add_static_pods(self, crashes: bool = False) -> None:
        """:param crashes: etcd and the API server do, from the start."""
        for component in _COMPONENTS:
            labels = {"tier": "control-plane", "component": component}
            pod = {
                "metadata": {
                    "name": f"{component}-{self._name}",
                    "labels": self._labels | labels,
                    # A drain leaves a Pod with this annotation alone.
                    "annotations": {"kubernetes.io/config.mirror": component},
                },
                "spec": {
                    "nodeName": self._name,
                    "containers": [{"name": component, "image": component}],
                },
                "status": _pod_status(
                    component, crashes and component in _CRASHING
                ),
            }
            self._kube.create("Pod", pod, names.SYSTEM)

    def mend_static_pods(self) -> None:
        for component in _CRASHING:
            self._kube.patch_status(
                "Pod",
                f"{component}-{self._name}",
                _pod_status(component, crashes=False),
                names.SYSTEM,
            )

    def remove_static_pods(self) -> None:
        for component in _COMPONENTS:
            name = f"{component}-{self._name}"
            path = self._kube.kinds["Pod"].path(names.SYSTEM, name)
            self._kube.request("DELETE", path, gracePeriodSeconds="0")


def _conditions(is_ready: bool) -> list[Object]:
    conditions = [
        {"type": f"{resource}Pressure", "status": "False"}
        for resource in ("Memory", "Disk", "PID")
    ]
    conditions.append(
        {"type": "Ready"} | (_READY if is_ready else _NO_NETWORK)
    )
    return [one | {"lastTransitionTime": meta.now()} for one in conditions]


def _pod_status(component: str, crashes: bool) -> Object:
    container = {"name": component, "ready": not crashes}
    if crashes:
        container["state"] = {"waiting": {"reason": "CrashLoopBackOff"}}
        container["lastState"] = {"terminated": {"exitCode": 1}}
    else:
        container["state"] = {"running": {}}
    return {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": str(not crashes)}],
        "containerStatuses": [container],
    }
