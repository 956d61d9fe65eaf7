---
# What the plugin needs in magnum-conductor, on top of upstream.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: magnum-cluster-api-fix-driver
  namespace: magnum-system
rules:
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [openstackservers]
    verbs: [list]
  - apiGroups: [bootstrap.cluster.x-k8s.io]
    resources: [kubeadmconfigs]
    verbs: [list]
  # To log the add-ons that a cluster's deletion leaves, and for leftovers.
  - apiGroups: [addons.cluster.x-k8s.io]
    resources: [clusterresourcesets]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list]
  # To replace a machine that never became a node.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [delete]
  # To resize an autoscaled node group.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments]
    verbs: [patch]
  # For the audit record.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # With many operations, one list takes the place of a get for each.
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [list]
