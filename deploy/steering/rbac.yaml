# Generated from the chart by "make manifests". Do not edit.
# For steering, which puts temporary taints on nodes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reflex-steering
rules:
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reflex-steering
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: reflex-steering
subjects:
- kind: ServiceAccount
  name: reflex
  namespace: "reflex-system"
