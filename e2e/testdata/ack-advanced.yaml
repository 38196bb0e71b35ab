# The settings of the ACK manual's advanced example.
apiVersion: v1
kind: ConfigMap
metadata: {name: koord-descheduler-config, namespace: kube-system}
data:
  koord-descheduler-config: |
    apiVersion: descheduler/v1alpha2
    kind: DeschedulerConfiguration
    leaderElection: {resourceLock: leases, resourceName: koord-descheduler, resourceNamespace: kube-system}
    dryRun: false
    deschedulingInterval: 120s
    nodeSelector: &pool {matchLabels: {alibabacloud.com/nodepool-id: nodepool-1}}
    maxNoOfPodsToEvictPerNode: 10
    maxNoOfPodsToEvictPerNamespace: 10
    profiles:
    - name: koord-descheduler
      nodeSelector: *pool
      plugins:
        deschedule: {enabled: [{name: RemovePodsViolatingNodeTaints}]}
        balance: {disabled: [{name: "*"}]}
        evict: {enabled: [{name: MigrationController}]}
        filter: {enabled: [{name: MigrationController}]}
      pluginConfig:
      - name: RemovePodsViolatingNodeTaints
        args:
          excludedTaints: [deschedule=not-allow, reserved]
          includePreferNoSchedule: false
          namespaces: {include: [namespace1, namespace2]}
          labelSelector: {accelerator: nvidia-tesla-p100}
      - name: MigrationController
        args:
          apiVersion: descheduler/v1alpha2
          kind: MigrationControllerArgs
          defaultJobMode: EvictDirectly
          evictLocalStoragePods: false
          maxMigratingPerNode: 1
          maxMigratingPerNamespace: 1
          maxMigratingPerWorkload: 1
          maxUnavailablePerWorkload: 2
          objectLimiters: {workload: {duration: 5m, maxMigrating: 1}}
          evictionPolicy: Eviction
