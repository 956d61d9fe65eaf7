"""The whole stack, driven with the openstack command."""
