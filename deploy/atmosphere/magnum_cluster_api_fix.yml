---
# A second definition would replace the site's atmosphere_image_overrides, so
# this file sets none of Atmosphere's variables.
magnum_cluster_api_fix_image: registry.example.org/magnum:2026.1-fix
