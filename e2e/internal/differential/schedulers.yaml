apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: default-scheduler

# The settings of the three bin-packing profiles that AKS documents.
- schedulerName: most-allocated
  plugins: &packing
    multiPoint:
      enabled: [{name: NodeResourcesFit}]
      disabled: [{name: PodTopologySpread}]
  pluginConfig:
  - &mostAllocated
    name: NodeResourcesFit
    args:
      scoringStrategy:
        type: MostAllocated
        resources: &mostlyCPU [{name: cpu, weight: 8}, {name: memory, weight: 1}]
- schedulerName: most-allocated-balanced
  plugins:
    multiPoint:
      enabled: [{name: NodeResourcesFit}, {name: NodeResourcesBalancedAllocation}]
      disabled: [{name: PodTopologySpread}]
  pluginConfig:
  - *mostAllocated
  - name: NodeResourcesBalancedAllocation
    args:
      resources: [{name: cpu, weight: 1}, {name: memory, weight: 1}]
- schedulerName: requested-to-capacity
  plugins: *packing
  pluginConfig:
  - name: NodeResourcesFit
    args:
      scoringStrategy:
        type: RequestedToCapacityRatio
        resources: *mostlyCPU
        requestedToCapacityRatio:
          shape:
          - {utilization: 0, score: 0}
          - {utilization: 30, score: 9}
          - {utilization: 50, score: 10}
          - {utilization: 85, score: 10}
          - {utilization: 90, score: 5}
          - {utilization: 100, score: 0}

# Every other setting that Reflex reads.
- schedulerName: tuned
  plugins:
    multiPoint:
      enabled: [{name: TaintToleration}, {name: ImageLocality, weight: 4}]
    filter:
      disabled: [{name: VolumeZone}]
    score:
      enabled: [{name: NodeResourcesFit, weight: 5}]
  pluginConfig:
  - name: NodeResourcesFit
    args:
      ignoredResourceGroups: [example.com]
      scoringStrategy:
        type: LeastAllocated
        resources: [{name: cpu}, {name: example.com/gpu, weight: 3}, {name: ephemeral-storage, weight: 2}]
  - name: NodeResourcesBalancedAllocation
    args:
      resources: [{name: cpu}, {name: memory}, {name: example.com/gpu}]
  - name: InterPodAffinity
    args: {hardPodAffinityWeight: 30, ignorePreferredTermsOfExistingPods: true}
  - name: NodeAffinity
    args:
      addedAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: NotIn, values: [r3]}]}]
        preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 20, preference: {matchExpressions: [{key: disk, operator: Exists}]}}
  - name: PodTopologySpread
    args:
      defaultingType: List
      defaultConstraints:
      - {topologyKey: topology.kubernetes.io/zone, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}
      - {topologyKey: rack, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
