# Generated from the chart by "make manifests". Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: reflex
  namespace: "reflex-system"
  labels:
    app.kubernetes.io/name: reflex
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: reflex
