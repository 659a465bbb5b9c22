apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - statefulset.yaml
  - service.yaml
  - server.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
images:
  - name: sentally
    newName: sentally # where you pushed the image
    newTag: 0.2.0
configMapGenerator: # its name carries a hash, so changed settings restart the replicas
  - name: sentally
    files: [sentally.toml]
