{{- if and .Values.deschedulerPolicy (not .Values.existingPolicyConfigMap) }}
{{- $policy := .Values.deschedulerPolicy }}
{{- if not (or $policy.profiles $policy.strategies) }}
{{- fail "deschedulerPolicy has no profiles. If yours came from the community chart's defaults, copy them in: helm get values RELEASE --all" }}
{{- end }}
{{- $version := .Values.deschedulerPolicyAPIVersion | default (ternary "descheduler/v1alpha1" "descheduler/v1alpha2" (empty $policy.profiles)) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "reflex.policyConfigMap" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "reflex.labels" . | nindent 4 }}
data:
  policy.yaml: |
    {{- merge (deepCopy $policy) (dict "apiVersion" $version "kind" "DeschedulerPolicy") | toYaml | nindent 4 }}
{{- end }}
{{- with .Values.schedulerConfig }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "reflex.name" $ }}-scheduler
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "reflex.labels" $ | nindent 4 }}
data:
  scheduler.yaml: {{ ternary (toString .) (toYaml .) (kindIs "string" .) | quote }}
{{- end }}
