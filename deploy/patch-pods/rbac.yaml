# Generated from the chart by "make manifests". Do not edit.
# For evictionPolicy Surge and Soft.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reflex-patch-pods
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reflex-patch-pods
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: reflex-patch-pods
subjects:
- kind: ServiceAccount
  name: reflex
  namespace: "reflex-system"
