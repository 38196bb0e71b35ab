apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
- name: demo
  pluginConfig:
  - name: DefaultEvictor
    args:
      nodeFit: true
  - name: RemovePodsViolatingNodeTaints
  - name: RemovePodsViolatingNodeAffinity
    args:
      nodeAffinityType: [requiredDuringSchedulingIgnoredDuringExecution]
  - name: RemovePodsHavingTooManyRestarts
    args:
      podRestartThreshold: 5
      window: 10m
  - name: ReduceHighLoadNode
    args:
      # The default of 15s suits five-minute averages, and makes a slow demo.
      pollInterval: 500ms
  plugins:
    deschedule:
      enabled:
      - RemovePodsViolatingNodeTaints
      - RemovePodsViolatingNodeAffinity
      - RemovePodsHavingTooManyRestarts
    balance:
      enabled:
      - ReduceHighLoadNode
