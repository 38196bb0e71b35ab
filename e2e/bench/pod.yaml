# The template of every workload: a service with a mesh sidecar. $APP is its name.
metadata:
  labels:
    app: $APP
    app.kubernetes.io/name: $APP
    app.kubernetes.io/instance: $APP-production
    app.kubernetes.io/version: 4.18.2
    app.kubernetes.io/component: backend
    app.kubernetes.io/managed-by: Helm
  annotations:
    checksum/config: $DIGEST
    kubectl.kubernetes.io/default-container: app
    prometheus.io/scrape: "true"
    prometheus.io/port: "9090"
    prometheus.io/path: /metrics
    mesh.example/status: '{"containers":["proxy"],"volumes":["proxy-config"],"revision":"stable"}'
spec:
  serviceAccountName: $APP
  securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
  nodeSelector: {kubernetes.io/os: linux}
  initContainers:
  - name: proxy
    image: registry.example/mesh/proxy:1.27.3
    restartPolicy: Always
    args: [sidecar, --domain=cluster.local, --log-level=warning, --concurrency=2]
    ports: [{name: proxy-metrics, containerPort: 15090}]
    env:
    - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
    - {name: CONTROL_PLANE, value: "control.mesh-system.svc:15012"}
    - {name: WORKLOAD, value: $APP}
    resources:
      requests: {cpu: 50m, memory: 64Mi}
      limits: {memory: 256Mi}
    readinessProbe: {httpGet: {path: /ready, port: 15021}, periodSeconds: 15}
    volumeMounts:
    - {name: proxy-config, mountPath: /etc/proxy, readOnly: true}
    - {name: api-access, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
  containers:
  - name: app
    image: registry.example/services/$APP:4.18.2
    args: [serve, --config=/etc/app/config.yaml]
    ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
    env:
    - {name: SERVICE_NAME, value: $APP}
    - {name: ENVIRONMENT, value: production}
    - {name: LOG_LEVEL, value: info}
    - {name: DATABASE_HOST, value: $APP-db.data.svc.cluster.local}
    - {name: DATABASE_PASSWORD, valueFrom: {secretKeyRef: {name: $APP-db, key: password}}}
    - {name: CACHE_ADDRESS, value: "cache.data.svc.cluster.local:6379"}
    - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "collector.telemetry.svc.cluster.local:4317"}
    - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
    resources:
      requests: {cpu: 200m, memory: 512Mi}
      limits: {memory: 1Gi}
    livenessProbe: {httpGet: {path: /healthz, port: http}, initialDelaySeconds: 10}
    readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 5}
    securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
    volumeMounts:
    - {name: config, mountPath: /etc/app, readOnly: true}
    - {name: tls, mountPath: /etc/tls, readOnly: true}
    - {name: api-access, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
  volumes:
  - {name: config, configMap: {name: $APP-config}}
  - {name: tls, secret: {secretName: $APP-tls}}
  - {name: proxy-config, configMap: {name: mesh-proxy}}
  - name: api-access
    projected:
      sources:
      - serviceAccountToken: {path: token, expirationSeconds: 3607}
      - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
      - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
