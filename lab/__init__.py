"""Real Magnum, Kubernetes and a stand-in cloud on loopback, as fixtures.

Start with :class:`lab.fixture.Lab`. This module imports nothing, because
Magnum must be imported first to choose the threading model.
"""
