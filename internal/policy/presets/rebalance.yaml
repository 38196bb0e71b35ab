- name: rebalance
  pluginConfig:
    - name: DefaultEvictor
      args:
        nodeFit: true
    - name: RemovePodsViolatingTopologySpreadConstraint
      args:
        constraints: [DoNotSchedule, ScheduleAnyway]
  plugins:
    balance:
      enabled:
        - RemoveDuplicates
        - RemovePodsViolatingTopologySpreadConstraint
        - EvenPodCount
