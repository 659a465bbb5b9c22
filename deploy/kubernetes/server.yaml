# The HTTP API and the pages. It needs a Secret named sentally-tokens, with the key tokens.toml: see docs/serve.md.
apiVersion: v1
kind: Service
metadata:
  name: sentally-server
  labels: {app.kubernetes.io/name: sentally-server}
spec:
  selector: {app.kubernetes.io/name: sentally-server}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: sentally-server
spec:
  serviceName: sentally-server
  replicas: 1 # any number works, but Label Studio must always reach the same one
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: sentally-server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sentally-server}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: sentally
          args: [serve]
          env:
            - {name: SENTALLY_CONFIG, value: /etc/sentally/config/sentally.toml}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 5
          readinessProbe: # passes through an outage, in which predictions go on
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
            - {name: tokens, mountPath: /etc/sentally/tokens, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: config, configMap: {name: sentally}}
        - {name: secrets, secret: {secretName: sentally-kafka, optional: true}}
        - {name: tokens, secret: {secretName: sentally-tokens}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
