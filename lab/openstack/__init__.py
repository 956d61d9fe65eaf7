"""Real OpenStack services, with no hypervisor, storage or agent behind them.

:class:`lab.openstack.services.Services` runs them, and
:class:`lab.openstack.cloud.Cloud` is how a scenario uses them.
"""
