"""A real etcd and kube-apiserver. Start with :mod:`lab.kube.fixture`."""
