---
# The baseline that the other roles assume: what magnum-cluster-api itself
# asks for. It ships no role. Its older releases write with patch, and its
# newer ones with create and update.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: magnum-cluster-api
  namespace: magnum-system
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [get, create, update, patch, delete]
  - apiGroups: [addons.cluster.x-k8s.io]
    resources: [clusterresourcesets]
    verbs: [get, create, update, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, patch, delete]
  # Helm lists Secrets to find a release, at every deletion of a cluster.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, update, patch, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, delete]

  - apiGroups: [cluster.x-k8s.io]
    resources: [clusterclasses]
    verbs: [get, create, update, patch]
  - apiGroups: [bootstrap.cluster.x-k8s.io]
    resources: [kubeadmconfigtemplates]
    verbs: [get, create, update, patch]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [kubeadmcontrolplanetemplates]
    verbs: [get, create, update, patch]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [openstackclustertemplates, openstackmachinetemplates]
    verbs: [get, create, update, patch]

  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments]
    verbs: [list]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinesets, machines]
    verbs: [list, patch]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [kubeadmcontrolplanes]
    verbs: [list]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [openstackclusters, openstackmachines]
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: magnum-cluster-api
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [magnum-system]
    verbs: [get, update, patch]
