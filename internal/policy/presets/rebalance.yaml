- name: rebalance
  pluginConfig:
    - name: DefaultEvictor
      args:
        nodeFit: true
    - name: RemovePodsViolatingTopologySpreadConstraint
      args:
        constraints: [DoNotSchedule, ScheduleAnyway]
    # By count, as pods may have no requests. Of 110 pods, 0.5% is just over half a pod.
    - name: LowNodeUtilization
      args:
        useDeviationThresholds: true
        thresholds: {pods: 0.5}
        targetThresholds: {pods: 0.5}
  plugins:
    balance:
      enabled:
        - RemoveDuplicates
        - RemovePodsViolatingTopologySpreadConstraint
        - LowNodeUtilization
