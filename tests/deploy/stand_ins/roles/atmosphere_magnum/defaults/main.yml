---
# The variables of Atmosphere's Magnum role that the overlay meets.
atmosphere_image_overrides: {}
magnum_helm_values: {}
defaults_ca_certificates_path: /etc/pki/bundle.crt
