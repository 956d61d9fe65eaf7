"""Real Magnum in this process. Start with :mod:`lab.magnum.fixture`."""
