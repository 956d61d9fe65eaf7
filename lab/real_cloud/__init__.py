"""Real OpenStack services, with no hypervisor, storage or agent behind them.

:class:`lab.real_cloud.services.Services` runs them, and
:class:`lab.real_cloud.cloud.Cloud` is how a scenario uses them.
"""
