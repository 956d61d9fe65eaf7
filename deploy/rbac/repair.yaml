---
# What repair --apply and watch --repair need, on top of driver.yaml: to read
# an object again, to delete it, and to edit its finalizers and annotations.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: magnum-cluster-api-fix-repair
  namespace: magnum-system
rules:
  # upstream.yaml and driver.yaml have the other verbs for these three.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinesets]
    verbs: [get, delete]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [get]
  - apiGroups: [controlplane.cluster.x-k8s.io]
    resources: [kubeadmcontrolplanes]
    verbs: [get, patch, delete]
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: [openstackclusters, openstackmachines, openstackservers]
    verbs: [get, patch, delete]
  - apiGroups: [bootstrap.cluster.x-k8s.io]
    resources: [kubeadmconfigs]
    verbs: [get, patch]
