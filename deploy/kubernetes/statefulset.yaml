apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sentally
spec: # the autoscaler sets the number of replicas
  serviceName: sentally
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: sentally}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sentally}
    spec:
      terminationGracePeriodSeconds: 40 # the worker drains for up to 25 s
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: sentally}
      containers:
        - name: worker
          image: sentally
          env:
            - {name: SENTALLY_CONFIG, value: /etc/sentally/config/sentally.toml}
          ports:
            - {name: http, containerPort: 8000}
          resources: # no CPU limit: throttling would show as delay
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 1Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe: # passes through outages and rebuilds, which a restart would not shorten
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/sentally}
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/sentally/config, readOnly: true}
            - {name: secrets, mountPath: /etc/sentally/secrets, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: config, configMap: {name: sentally}}
        - {name: secrets, secret: {secretName: sentally-kafka, optional: true}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
