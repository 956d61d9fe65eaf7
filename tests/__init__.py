import gc
import os

# First of all: Magnum picks the threading model, and the lab must see
# upstream's driver before the plugin changes it.
import lab.magnum.pristine  # noqa: F401

# A test's servers have one client, and Go's idle threads spin.
os.environ.setdefault("GOMAXPROCS", "1")

# Magnum's modules are most of what the collector would keep looking through.
gc.freeze()
gc.set_threshold(50_000)
