"""Reads of Kubernetes and OpenStack, turned into one ``Snapshot``."""
