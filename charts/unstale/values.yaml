# The image of the operator and of the workers. Build it from the Dockerfile, and push it where your nodes can pull.
image:
  repository: localhost/unstale
  tag: "" # the chart's appVersion
  digest: "" # sha256:…, instead of the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The namespaces to serve. None means all.
namespaces: []

# Install and upgrade the CRD with the release. It stays when the release is uninstalled.
installCRD: true

# The operator's own pods. Of several, one acts.
replicas: 1
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podLabels: {}
podAnnotations: {}

# The pods of every policy. The operator's defaults are shown.
workers: {}
#  imagePullSecrets: []   # Secrets that must exist in each tenant's namespace
#  resources:
#    requests: {cpu: 50m, memory: 64Mi}
#    limits: {memory: 512Mi}
#  maxResources: {}       # the most cpu and memory that a policy may ask for, for each pod
#  maxReplicas: 0         # 0 is no cap
#  restrictSecrets: false # send a Secret only to the addresses that it lists
#  embedRetryWorker: false # the default of a policy's retryWorker.embedded
#  upgradeBatch: 5        # policies rolled at a time; 0 is all
#  upgradeBatchPercent: 0 # a share of all policies, in place of upgradeBatch
#  nodeSelector: {}
#  tolerations: []
#  affinity: {}
#  priorityClassName: ""
#  podLabels: {}
#  podAnnotations: {}

# These need the Prometheus Operator's CRDs. The labels are those that your Prometheus selects.
podMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  runbookURL: "" # your own copy of docs/alerts.md, for the alerts to link to
