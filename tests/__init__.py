# First of all: Magnum picks the threading model, and the lab must see
# upstream's driver before the plugin changes it.
import lab.magnum.pristine  # noqa: F401
