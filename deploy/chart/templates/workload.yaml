{{- if eq .Values.kind "Deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "reflex.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "reflex.selector" . | nindent 6 }}
  template:
    {{- include "reflex.pod" . | nindent 4 }}
{{- else if eq .Values.kind "CronJob" -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "reflex.metadata" . | nindent 2 }}
spec:
  schedule: {{ .Values.schedule | quote }}
  {{- with .Values.timeZone }}
  timeZone: {{ . | quote }}
  {{- end }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next pass is the retry.
      backoffLimit: 0
      template:
        {{- include "reflex.pod" . | nindent 8 }}
{{- else -}}
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "reflex.metadata" . | nindent 2 }}
spec:
  backoffLimit: 2
  template:
    {{- include "reflex.pod" . | nindent 4 }}
{{- end }}
