"""The acceptance stack, driven with OpenTofu and its OpenStack provider."""
