apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- unstale.dev_cacheconsistencypolicies.yaml
- unstale.dev_sharedsources.yaml
