# Generated from the chart by "make manifests". Do not edit.
apiVersion: v1
kind: Service
metadata:
  name: reflex
  namespace: "reflex-system"
  labels:
    app.kubernetes.io/name: reflex
spec:
  # Headless, because each replica has its own metrics to scrape.
  clusterIP: None
  selector:
    app.kubernetes.io/name: reflex
  ports:
  - name: http
    port: 8080
    targetPort: http
