"""Kubeconfigs and cloud credentials, as kubectl and openstack take them."""

import copy
import json
import os
import sys

import yaml

from lab import foreign_incidents
from lab.fake_cloud import keystone
from tests.cli import base


class AccessTest(base.CommandTestCase):
    def setUp(self):
        super().setUp()
        text = self.lab.kube.admin_kubeconfig.read_text()
        self.config = yaml.safe_load(text)
        self.token = self.config["users"][0]["user"]["token"]
        self.cluster = self.seed(groups={})

    def with_user(self, **user):
        config = copy.deepcopy(self.config)
        config["users"][0]["user"] = user
        return self.saved_on_windows("kubeconfig", config)

    def explain(self, *paths, code=0, kind="cluster"):
        return self.bare(
            *("explain", "--object", f"{kind}/{self.cluster.stack_id}"),
            *("-n", "magnum-system"),
            code=code,
            KUBECONFIG=os.pathsep.join(map(str, paths)),
        )

    def test_token_file_beside_the_kubeconfig(self):
        path = self.with_user(tokenFile="token")
        self.assert_one_line(self.explain(path, code=2), "token", "No such")
        self.saved_on_windows("token", f"{self.token}\n")
        self.explain(path, kind="Cluster")

    def test_user_in_the_second_file(self):
        users = {"users": self.config.pop("users")}
        first = self.saved_on_windows("a", self.config)
        self.assert_one_line(self.explain(first, code=2), "no user")
        self.explain(first, self.saved_on_windows("b", users))

    def test_exec_plugin(self):
        version = "client.authentication.k8s.io/v1"
        answer = json.dumps({"status": {"token": self.token}})
        plugin = {
            "apiVersion": version,
            "command": sys.executable,
            "env": None,
        }
        works = plugin | {"args": ["-c", f"print({answer!r})"]}
        self.explain(self.with_user(exec=works))
        fails = plugin | {"args": ["-c", "exit(3)"]}
        result = self.explain(self.with_user(exec=fails), code=1)
        self.assert_one_line(result, "exec plugin exited with 3")

    def test_os_cloud_and_openrc(self):
        clouds = {"clouds": {"site": self.cloud_entry(admin=True)}}
        by_name = {
            "OS_CLOUD": "site",
            "OS_CLIENT_CONFIG_FILE": str(self.saved_on_windows("c", clouds)),
        }
        openrc = {
            "OS_AUTH_URL": self.lab.cloud.identity.url,
            "OS_USER_ID": f"{keystone.PROJECT}-admin",
            "OS_PASSWORD": keystone.PASSWORD,
            "OS_PROJECT_ID": keystone.PROJECT,
        }
        stuck = foreign_incidents.never_provisioned(self.lab)
        for variables, state in (
            ({}, "refused"),
            (by_name, "planned"),
            (openrc, "planned"),
        ):
            plan = self.bare(
                *("repair", "--object", stuck.target, "-n", stuck.namespace),
                *("--older-than", "0", "-f", "json"),
                code=1,
                KUBECONFIG=str(self.lab.kube.admin_kubeconfig),
                **variables,
            )
            self.assertEqual(["release"], list(dict(plan.steps(state))))
