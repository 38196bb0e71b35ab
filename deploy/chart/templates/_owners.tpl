{{/* Custom kinds that own pods, or the workloads that do. Reflex watches one only once it meets it. */}}
{{- define "reflex.wellKnownOwners" -}}
# Argo Rollouts and Argo Workflows.
- apiGroups: [argoproj.io]
  resources: [rollouts, experiments, analysisruns, workflows, cronworkflows]
  verbs: [list, watch]
# OpenKruise.
- apiGroups: [apps.kruise.io]
  resources: [clonesets, statefulsets, daemonsets, uniteddeployments, broadcastjobs, advancedcronjobs]
  verbs: [list, watch]
- apiGroups: [game.kruise.io]
  resources: [gameserversets]
  verbs: [list, watch]
# OpenShift.
- apiGroups: [apps.openshift.io]
  resources: [deploymentconfigs]
  verbs: [list, watch]
- apiGroups: [build.openshift.io]
  resources: [builds, buildconfigs]
  verbs: [list, watch]
# KubeVirt.
- apiGroups: [kubevirt.io]
  resources: [virtualmachineinstances, virtualmachines, virtualmachineinstancereplicasets]
  verbs: [list, watch]
- apiGroups: [pool.kubevirt.io]
  resources: [virtualmachinepools]
  verbs: [list, watch]
# Strimzi.
- apiGroups: [core.strimzi.io]
  resources: [strimzipodsets]
  verbs: [list, watch]
- apiGroups: [kafka.strimzi.io]
  resources: [kafkas, kafkanodepools, kafkaconnects, kafkamirrormaker2s, kafkabridges]
  verbs: [list, watch]
# CloudNativePG.
- apiGroups: [postgresql.cnpg.io]
  resources: [clusters, poolers]
  verbs: [list, watch]
# Elastic Cloud on Kubernetes.
- apiGroups: [elasticsearch.k8s.elastic.co]
  resources: [elasticsearches]
  verbs: [list, watch]
- apiGroups: [kibana.k8s.elastic.co]
  resources: [kibanas]
  verbs: [list, watch]
# RabbitMQ.
- apiGroups: [rabbitmq.com]
  resources: [rabbitmqclusters]
  verbs: [list, watch]
# Prometheus Operator.
- apiGroups: [monitoring.coreos.com]
  resources: [prometheuses, prometheusagents, alertmanagers, thanosrulers]
  verbs: [list, watch]
# Tekton.
- apiGroups: [tekton.dev]
  resources: [taskruns, pipelineruns]
  verbs: [list, watch]
# GitHub Actions Runner Controller.
- apiGroups: [actions.github.com]
  resources: [ephemeralrunners, ephemeralrunnersets, autoscalingrunnersets]
  verbs: [list, watch]
# Knative Serving.
- apiGroups: [serving.knative.dev]
  resources: [revisions, configurations, services]
  verbs: [list, watch]
# KEDA.
- apiGroups: [keda.sh]
  resources: [scaledjobs]
  verbs: [list, watch]
# LeaderWorkerSet and JobSet.
- apiGroups: [leaderworkerset.x-k8s.io]
  resources: [leaderworkersets]
  verbs: [list, watch]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [list, watch]
# Kubeflow.
- apiGroups: [kubeflow.org]
  resources: [pytorchjobs, tfjobs, mpijobs, notebooks]
  verbs: [list, watch]
- apiGroups: [trainer.kubeflow.org]
  resources: [trainjobs]
  verbs: [list, watch]
# KubeRay.
- apiGroups: [ray.io]
  resources: [rayclusters, rayjobs, rayservices]
  verbs: [list, watch]
# Spark and Flink operators.
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications, scheduledsparkapplications]
  verbs: [list, watch]
- apiGroups: [flink.apache.org]
  resources: [flinkdeployments]
  verbs: [list, watch]
# Volcano.
- apiGroups: [batch.volcano.sh]
  resources: [jobs]
  verbs: [list, watch]
# Agones.
- apiGroups: [agones.dev]
  resources: [gameservers, gameserversets, fleets]
  verbs: [list, watch]
{{- end }}
