"""Cluster API's and its OpenStack provider's controllers, played in Python.

Start with :mod:`lab.fake_controllers.fixture`.
"""
