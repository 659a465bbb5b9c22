# The lag comes through an adapter for custom metrics, such as prometheus-adapter. Without one, two replicas run.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sentally
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: sentally}
  minReplicas: 2
  maxReplicas: 6 # no more than the partitions of the reviews topic
  metrics:
    - type: Pods
      pods:
        metric:
          name: sentally_lag_records
          selector:
            matchLabels: {topic: reviews} # more replicas do not learn faster
        target: {type: AverageValue, averageValue: 100k}
  behavior: # every change is a rebalance, so let bursts pass
    scaleUp: {stabilizationWindowSeconds: 60}
    scaleDown: {stabilizationWindowSeconds: 600}
