apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sentally
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # or a Kafka outage would block the draining of nodes
  selector:
    matchLabels: {app.kubernetes.io/name: sentally}
