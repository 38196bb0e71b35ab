{{- if and .Values.serviceMonitor.enabled (eq .Values.kind "Deployment") }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "reflex.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "reflex.selector" . | nindent 6 }}
  endpoints:
  - port: http
    interval: {{ .Values.serviceMonitor.interval }}
    # Reflex's namespace label is the workload's.
    honorLabels: true
{{- end }}
{{- range $part, $wanted := dict "alerts" (and .Values.prometheusRule.alerts (eq .Values.kind "Deployment")) "node-load" .Values.prometheusRule.nodeLoad }}
{{- if $wanted }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "reflex.name" $ }}-{{ $part }}
  namespace: {{ $.Release.Namespace | quote }}
  # Add the labels by which your Prometheus selects its rules.
  labels:
    {{- include "reflex.labels" $ | nindent 4 }}
    {{- with $.Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- printf "files/%s.rules.yaml" $part | $.Files.Get | trim | nindent 2 }}
{{- end }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "reflex.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reflex.labels" . | nindent 4 }}
    {{- with .Values.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  reflex.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
