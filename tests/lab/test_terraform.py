"""The parts of the Terraform lane that need no OpenTofu and no provider."""

import sys

import fixtures
import requests
import testtools

from lab import command_line
from lab import httpd
from lab import processes
from lab.terraform import proxy
from lab.terraform import tofu

NO_MASTER = (400, "Invalid input for field/attribute master_count")
OTHER_REFUSAL = (400, "Invalid input for field/attribute node_count")
GONE = (404, "Cluster shop could not be found")


class ProviderTest(testtools.TestCase):
    def find(self, named):
        self.useFixture(
            fixtures.EnvironmentVariable(tofu.PROVIDER_VARIABLE, named)
        )
        return tofu.find_provider()

    def test_takes_a_program(self):
        self.assertEqual(sys.executable, str(self.find(sys.executable)))

    def test_refuses_anything_else(self):
        folder = self.useFixture(fixtures.TempDir()).path
        for named in (None, "", folder, f"{folder}/missing", __file__):
            error = self.assertRaises(command_line.Refused, self.find, named)
            self.assertIn(tofu.PROVIDER_VARIABLE, str(error))


class Magnum(httpd.Server):
    def __init__(self, answers):
        super().__init__()
        self._answers = iter(answers)

    def answer(self, request):
        return self.error(request, *next(self._answers))

    def error(self, request, status, message):
        return httpd.Response.text(message, status)


class ProxyTest(testtools.TestCase):
    def ask(self, method, *answers):
        self.patch(proxy, "_TIME_FOR_THE_CONDUCTOR", 0)
        magnum = Magnum(answers)
        front = proxy.Proxy(magnum.port)
        for server in (magnum, front):
            server.start()
            self.addCleanup(server.stop)
        url = f"http://{processes.LOOPBACK}:{front.port}/v1/clusters/shop"
        response = requests.request(method, url, timeout=30)
        return response.status_code, response.text

    def test_repeats_a_read_that_found_no_master(self):
        self.assertEqual(GONE, self.ask("GET", NO_MASTER, GONE))

    def test_does_not_hide_a_cluster_that_stays_without_a_master(self):
        answer = self.ask("GET", NO_MASTER, NO_MASTER, GONE)
        self.assertEqual(NO_MASTER, answer)

    def test_repeats_nothing_else(self):
        self.assertEqual(OTHER_REFUSAL, self.ask("GET", OTHER_REFUSAL, GONE))
        self.assertEqual(NO_MASTER, self.ask("PATCH", NO_MASTER, GONE))
