"""A stand-in OpenStack over HTTP. Start with :mod:`lab.fake_cloud.fixture`."""
