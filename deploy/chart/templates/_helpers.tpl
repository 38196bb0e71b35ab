{{- define "reflex.name" -}}
{{- $name := ternary .Release.Name (printf "%s-reflex" .Release.Name) (contains "reflex" .Release.Name) }}
{{- /* A CronJob's name has at most 52 characters. */}}
{{- .Values.fullnameOverride | default $name | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "reflex.account" -}}
{{- if .Values.serviceAccount.create }}{{ .Values.serviceAccount.name | default (include "reflex.name" .) }}
{{- else }}{{ required "name the account in serviceAccount.name, or let the chart create one" .Values.serviceAccount.name }}
{{- end }}
{{- end }}

{{/* A scalar as it was written. Helm would print a large number with an exponent. */}}
{{- define "reflex.text" -}}
{{ ternary (toString .) (toJson .) (kindIs "string" .) }}
{{- end }}

{{/* The untagged default is a placeholder, for kustomize to replace. */}}
{{- define "reflex.image" -}}
{{- $image := .Values.image }}
{{- if $image.tag }}{{ $image.repository }}:{{ include "reflex.text" $image.tag }}
{{- else if or (eq $image.repository "reflex") (regexMatch ":[^/]+$" $image.repository) }}{{ $image.repository }}
{{- else }}{{ fail "set image.tag to the tag that you pushed" }}
{{- end }}
{{- end }}

{{- define "reflex.selector" -}}
app.kubernetes.io/name: reflex
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "reflex.labels" -}}
{{ include "reflex.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of the release's one object of a kind. */}}
{{- define "reflex.metadata" -}}
name: {{ include "reflex.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "reflex.labels" . | nindent 2 }}
{{- end }}

{{/* The ConfigMap with policy.yaml, or nothing for presets. */}}
{{- define "reflex.policyConfigMap" -}}
{{- if .Values.existingPolicyConfigMap }}{{ .Values.existingPolicyConfigMap }}
{{- else if .Values.deschedulerPolicy }}{{ include "reflex.name" . }}-policy
{{- end }}
{{- end }}

{{/* A binding to Reflex's account. It takes root, kind, name and, for a Role, namespace. */}}
{{- define "reflex.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
- kind: ServiceAccount
  name: {{ include "reflex.account" .root }}
  namespace: {{ .root.Release.Namespace | quote }}
{{- end }}
