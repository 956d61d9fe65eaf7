---
# The rest of the baseline, for clusters with auto_scaling_enabled. The chart
# that magnum-cluster-api installs for them has a ClusterRole, so whoever holds
# these rights can grant themselves any other.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: magnum-cluster-api-autoscaler
  namespace: magnum-system
rules:
  - apiGroups: [""]
    resources: [serviceaccounts, services]
    verbs: [get, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, create, patch, delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [get, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles]
    verbs: [get, create, patch, delete, bind, escalate]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [rolebindings]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: magnum-cluster-api-autoscaler
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [get, create, patch, delete, bind, escalate]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    verbs: [get, create, patch, delete]
