---
# The variables of OpenStack-Ansible's Magnum role that the overlay meets.
magnum_pip_packages: [magnum]
magnum_user_pip_packages: []
magnum_config_overrides: {}
# Before 2026.1 there is no such variable, which comes to the same.
magnum_capi_pip_packages: >-
  {{ ['magnum-cluster-api'] if magnum_k8s_driver | default('') == 'vexxhost' else [] }}
