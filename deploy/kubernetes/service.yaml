# The StatefulSet's headless service. It carries no traffic, and lists the replicas that are not ready too.
apiVersion: v1
kind: Service
metadata:
  name: sentally
  labels: {app.kubernetes.io/name: sentally}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: sentally}
  ports:
    - {name: http, port: 8000, targetPort: http}
