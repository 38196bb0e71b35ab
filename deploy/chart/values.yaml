# No image is published. Push one with `make image IMAGE=...`, and name it here.
image:
  repository: reflex
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
fullnameOverride: ""

# Deployment reacts at once. CronJob and Job make one pass at a time.
# If this is empty, it is a CronJob if you set a schedule, and otherwise a Deployment.
kind: ""
# With a Deployment, one replica leads and the others stand by.
replicas: 2
# For a CronJob. If this is empty, it runs every five minutes.
schedule: ""
timeZone: ""

# The policy is the first of these that is set.
# A ConfigMap of your own, with the key policy.yaml.
existingPolicyConfigMap: ""
# As in the community descheduler's chart.
deschedulerPolicy: {}
deschedulerPolicyAPIVersion: ""
# true supplies that chart's default policy, and merges deschedulerPolicy into it.
# If this is not set, it is true only for a release that was upgraded from that chart.
communityDefaultPolicy: null
# Any of default, rebalance, hotspots, binpack and makeroom. hotspots and binpack need rbac.steering, and makeroom needs rbac.makeRoom.
presets: [default]
# Also move pods whose emptyDir or hostPath volumes may hold data. The presets already move those with scratch volumes.
evictLocalStorage: false

# The sliding window of the policy's limits. It delays nothing.
deschedulingInterval: ""
# A KubeSchedulerConfiguration, as a mapping or as text, if your scheduler has one.
schedulerConfig: ""
prometheusUrl: ""
dryRun: false
# Further flags, without their dashes.
cmdOptions: {}

statusPage:
  # It listens on loopback alone, for kubectl port-forward, as it shows workloads' names.
  enabled: true
  port: 8081

serviceAccount:
  create: true
  name: ""
  annotations: {}
rbac:
  create: true
  # Patch nodes, for steering.
  steering: false
  # Patch pods, so that the presets move a lone replica with no downtime. Also for Surge, Soft and SurgeOnDrain.
  surge: false
  # Patch nodes and pods, and list and watch Events, for the preset makeroom or a policy with MakeRoom. It includes the two above.
  makeRoom: false
  # Delete pods, for evictionPolicy Delete.
  deletePods: false
  # List and watch the well-known custom kinds that own pods, such as Argo Rollouts, so that
  # their annotations are honoured. templates/_owners.tpl has the list.
  wellKnownOwners: true
  # Add list and watch on any other such kind. `reflex doctor` prints the rules to add.
  extraRules: []

podDisruptionBudget:
  enabled: true

# Keeps the renewals of the Lease from queueing behind Reflex's other requests on a busy API server.
flowSchema:
  enabled: false
  priorityLevel: leader-election
  # The lowest number wins. Kubernetes's own schema for service accounts has 9000.
  matchingPrecedence: 250

# These need the Prometheus Operator. Give the labels by which yours selects them. Only a
# Deployment is scraped, and gets alerts.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  alerts: false
  # Recording rules over node-exporter, for the rules that go by measured load.
  nodeLoad: false
  labels: {}
# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# The request is enough for 3,500 busy nodes, and the limit for 5,000. Memory is about 50 MiB, and 55 KiB for each node.
# No CPU limit: throttling would show up as reaction time.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 512Mi
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
priorityClassName: ""
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
# For the files that Prometheus's credentials are in, say.
extraVolumes: []
extraVolumeMounts: []

# The other values of the community descheduler's chart work too. docs/installing.md has the exceptions.
