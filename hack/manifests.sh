#!/usr/bin/env bash
# Makes the chart's copies of files in config/, then the kustomize base from the chart, then the one manifest from the base.
set -euo pipefail
cd "$(dirname "$0")/.."

hack/tools.sh helm kubernetes
tools=${XDG_CACHE_HOME:-$HOME/.cache}/unstale/tools

render() {
  echo "# Generated from charts/unstale by make generate."
  "$tools/helm/bin/helm" template unstale charts/unstale --namespace unstale-system --show-only "templates/$1" |
    grep -v -e '^# Source: ' -e '^$'
}

cp config/crd/unstale.dev_cacheconsistencypolicies.yaml charts/unstale/files/crd.yaml
cp config/crd/unstale.dev_sharedsources.yaml charts/unstale/files/crd-sharedsource.yaml
cp config/prometheus/alerts.yaml charts/unstale/files/alerts.yaml
render operator.yaml >config/manager/operator.yaml
render operator-rbac.yaml >config/rbac/operator-rbac.yaml
render tenant-rbac.yaml >config/rbac/tenant-rbac.yaml
{
  echo "# Generated from config/default by make generate."
  "$tools/kubernetes/bin/kubectl" kustomize config/default
} >config/install.yaml
