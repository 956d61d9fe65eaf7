---
# What leftovers, repair and watch need, on top of driver.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: magnum-cluster-api-fix-command
  namespace: magnum-system
rules:
  # For the audit record.
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
