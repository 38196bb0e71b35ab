# The settings of the ACK manual's basic example.
apiVersion: v1
kind: ConfigMap
metadata: {name: koord-descheduler-config, namespace: kube-system}
data:
  koord-descheduler-config: |
    apiVersion: descheduler/v1alpha2
    kind: DeschedulerConfiguration
    leaderElection: {resourceLock: leases, resourceName: koord-descheduler, resourceNamespace: kube-system}
    deschedulingInterval: 120s
    dryRun: false
    profiles:
    - name: koord-descheduler
      plugins:
        deschedule: {enabled: [{name: RemovePodsViolatingNodeTaints}]}
      pluginConfig:
      - name: RemovePodsViolatingNodeTaints
        args: {excludedTaints: [deschedule=not-allow]}
      - name: MigrationController
        args: {apiVersion: descheduler/v1alpha2, kind: MigrationControllerArgs, defaultJobMode: EvictDirectly}
