"""Script: serve an API's WSGI application, in the services' environment.

Arguments: MODULE HOST PORT RESTART_FILE ARGUMENT...

When RESTART_FILE appears, the process starts anew, and removes the file once
it listens again. So a run that did not start it can change its options.
"""

import importlib
import os
from pathlib import Path
import sys
import threading
import time

from cheroot import wsgi


def main() -> None:
    argv = list(sys.argv)
    module, host, port, restart = argv[1:5]
    # The applications parse these as they are imported.
    sys.argv[1:] = argv[5:]
    application = importlib.import_module(module).application
    server = wsgi.Server(
        (host, int(port)),
        application,
        numthreads=16,
        request_queue_size=128,
        # Or a client reuses a connection just as it is closed.
        timeout=3600,
    )
    server.keep_alive_conn_limit = None
    server.prepare()
    Path(restart).unlink(missing_ok=True)
    threading.Thread(target=server.serve, daemon=True).start()
    while not Path(restart).exists():
        time.sleep(0.2)
    # Only the main thread keeps the signal that ends it with the lab.
    os.execv(sys.executable, [sys.executable, *argv])


if __name__ == "__main__":
    main()
