"""A stand-in OpenStack over HTTP. Start with :mod:`lab.cloud.fixture`."""
