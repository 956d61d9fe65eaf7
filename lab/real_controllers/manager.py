"""One real manager, with its kinds and webhooks."""

import base64
import functools
import shutil

import fixtures

from lab import processes
from lab import shared
from lab.fake_controllers import meta
from lab.kube import access
from lab.kube import client
from lab.kube import fixture as kube_fixture
from lab.kube import kinds
from lab.kube.client import Object
from lab.real_controllers import releases

_ADMISSION = "/apis/admissionregistration.k8s.io/v1"


class Manager(fixtures.Fixture):
    """:meth:`install` comes first, for every manager, and then setting up.

    :param hurried: shorten its waits, which are minutes by default.
    """

    def __init__(
        self,
        release: releases.Release,
        kube: kube_fixture.Kube,
        hurried: bool,
    ) -> None:
        super().__init__()
        self.name = release.project.name
        self.release = release
        self._kube = kube
        self._hurried = hurried
        self._port = processes.free_port()

    def install(self) -> None:
        definitions = self.release.definitions()
        # They tell the core which version of a provider's kinds to use.
        labels = {
            f"{kinds.CAPI}/{version}": version
            for version in self.release.project.contracts
        }
        for definition in definitions:
            definition["metadata"]["labels"] = labels
            if len(definition["spec"]["versions"]) > 1:
                definition["spec"]["conversion"] = {
                    "strategy": "Webhook",
                    "webhook": {
                        "conversionReviewVersions": ["v1"],
                        "clientConfig": self._address("/convert"),
                    },
                }
            self._kube.create("CustomResourceDefinition", definition)
        for definition in definitions:
            processes.wait_until(
                functools.partial(self._is_served, definition["spec"]),
                meta.name(definition),
            )
        for configuration in self.release.webhooks():
            configuration["metadata"] = {"name": self.name}
            for hook in configuration["webhooks"]:
                path = hook["clientConfig"]["service"]["path"]
                hook["clientConfig"] = self._address(path)
                hook["objectSelector"] = {
                    "matchExpressions": [
                        {"key": meta.UNGUARDED, "operator": "DoesNotExist"}
                    ]
                }
            plural = f"{configuration['kind'].lower()}s"
            self._kube.request("POST", f"{_ADMISSION}/{plural}", configuration)

    def _setUp(self) -> None:
        certificates = shared.folder() / f"{self.name}-certificates"
        certificates.mkdir()
        shutil.copy(access.get().certificate, certificates / "tls.crt")
        shutil.copy(access.get().key, certificates / "tls.key")
        argv = [
            self.release.program,
            f"--webhook-port={self._port}",
            f"--webhook-cert-dir={certificates}",
            "--health-addr=0",
            "--diagnostics-address=0",
            *self.release.project.flags,
        ]
        environment = {
            "KUBECONFIG": str(self._kube.admin_kubeconfig),
            **processes.FEWER_COLLECTIONS,
        }
        if self._hurried:
            # Or a controller may notice a repair only after ten minutes.
            argv.append("--sync-period=60s")
            # In minutes: how long the provider waits for a boot volume.
            environment["CLUSTER_API_OPENSTACK_INSTANCE_CREATE_TIMEOUT"] = "1"
        log = shared.folder() / f"{self.name}.log"
        self.process = self.useFixture(
            processes.Process(argv, log, environment)
        )
        self.process.wait_for_port(self._port)

    def restart(self) -> None:
        self.process.start()
        self.process.wait_for_port(self._port)

    def _is_served(self, spec: Object) -> bool:
        (version,) = (v["name"] for v in spec["versions"] if v["storage"])
        try:
            found = self._kube.request(
                "GET", f"/apis/{spec['group']}/{version}"
            )
        except client.ApiError:
            return False
        return spec["names"]["plural"] in {
            r["name"] for r in found["resources"]
        }

    def _address(self, path: str) -> Object:
        authority = access.get().ca.read_bytes()
        return {
            "url": f"https://{processes.LOOPBACK}:{self._port}{path}",
            "caBundle": base64.b64encode(authority).decode(),
        }
