---
# A user_*.yml file replaces a variable whole, so this one sets none of the
# role's.

# The URL of a git repository, a wheel or a tarball.
magnum_cluster_api_fix_source: git+https://git.example.org/magnum-cluster-api-fix@COMMIT

# The venv role does not recognise NAME@git+https://, and would rebuild the
# package on each host.
magnum_cluster_api_fix_requirement: "{{ magnum_cluster_api_fix_source }}#egg=magnum-cluster-api-fix"
