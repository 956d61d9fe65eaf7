"""Script: run the missing-deployment incident, and print how it ended.

It runs beside a copy of the lab, where only an installed package is found.
"""

from lab import fixture

# isort: split
import json
import sys

from lab.scenarios import incidents

if __name__ == "__main__":
    with fixture.Lab() as lab:
        incident = incidents.missing_deployment(lab)
        lab.run()
        incident.lift()
        lab.run()
        cluster = incident.cluster
        outcome = {
            "status": cluster.row().status,
            "groups": sorted(cluster.groups()),
            "servers": len(cluster.servers(incident.group)),
            "package": sys.modules["magnum_cluster_api_fix"].__file__,
        }
    with open(sys.argv[1], "w") as output:
        json.dump(outcome, output)
