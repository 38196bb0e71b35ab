{{- if eq .Values.kind "Deployment" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "reflex.metadata" . | nindent 2 }}
spec:
  # Headless, because each replica has its own metrics to scrape.
  clusterIP: None
  selector:
    {{- include "reflex.selector" . | nindent 4 }}
  ports:
  - name: http
    port: 8080
    targetPort: http
{{- end }}
