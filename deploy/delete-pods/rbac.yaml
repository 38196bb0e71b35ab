# Generated from the chart by "make manifests". Do not edit.
# For evictionPolicy Delete.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reflex-delete-pods
rules:
- apiGroups: [""]
  resources: [pods]
  verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reflex-delete-pods
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: reflex-delete-pods
subjects:
- kind: ServiceAccount
  name: reflex
  namespace: "reflex-system"
