"""Calls to Kubernetes, OpenStack and Helm.

Every call has a timeout and three answers: a value, "absent", or a
``ServiceError``.
"""
