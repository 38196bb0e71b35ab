apiVersion: v1
kind: Service
metadata:
  name: reflex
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
