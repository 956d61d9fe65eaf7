"""Script: take a cluster through its life, and print the modules loaded.

Magnum's own loader, handlers and periodic tasks run here, in a process that
has imported nothing of the package itself.
"""

from lab import fixture

# isort: split
import json
import sys

if __name__ == "__main__":
    with fixture.Lab() as lab:
        cluster = lab.create_cluster(groups={"blue": 1})
        cluster.resize("blue", 2)
        lab.run()
        lab.magnum.poll_health()
        cluster.delete_group("blue")
        lab.run()
        cluster.delete()
        lab.run()
        outcome = {
            "is_deleted": cluster.row() is None,
            "modules": [*sys.modules],
        }
    with open(sys.argv[1], "w") as output:
        json.dump(outcome, output)
