# Generated from the chart by "make manifests". Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: reflex
  namespace: "reflex-system"
  labels:
    app.kubernetes.io/name: reflex
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: reflex
  endpoints:
  - port: http
    interval: 30s
    # Reflex's namespace label is the workload's.
    honorLabels: true
