#!/usr/bin/env bash
# Builds two images, and runs test/e2e with them on a cluster of its own. The arguments go to the test binary.
#
# With E2E_RELEASE=COMMIT, the first image and E2E_RELEASE_CHART are of that commit, and the upgrade test is built too.
#
# To use the cluster in KUBECONFIG instead, which must be a throwaway one, set all of:
#   E2E_USE_KUBECONFIG=1
#   E2E_IMAGE, E2E_NEXT_IMAGE   two images of unstale, as REPOSITORY:TAG, that its nodes can get
#   NODE_IP                     an address of this machine that its pods can reach; MySQL, Redis and RocketMQ listen there
# and pass -test.skip=SharedSource: that test signals containers, so it must run on their node.
set -euo pipefail
cd "$(dirname "$0")/.."

[[ -n ${E2E_USE_KUBECONFIG:-} ]] || ((EUID == 0)) || { echo "Real pods need root. Run: sudo env \"PATH=\$PATH\" make e2e" >&2; exit 1; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

hack/tools.sh helm kubernetes mysql8.0 rocketmq canal
E2E_MYSQL=$(hack/tools.sh mysql8.4,mysql8.0,mysql9.6,mariadb)
E2E_REDIS=$(hack/tools.sh redis8,redis7,valkey)
export E2E_MYSQL E2E_REDIS
declare -A source=([first]=. [second]=.)
if [[ -n ${E2E_RELEASE:-} ]]; then
  source[first]=$work/release
  git archive --prefix=release/ "$E2E_RELEASE" | tar -x -C "$work"
  export E2E_RELEASE_CHART=$work/release/charts/unstale
fi
CGO_ENABLED=0 go test -c -tags "e2e${E2E_RELEASE:+,upgrade}" -o "$work/e2e.test" ./test/e2e
run=("$work/e2e.test" -test.v -test.failfast -test.timeout=25m "$@")

if [[ -n ${E2E_USE_KUBECONFIG:-} ]]; then
  "${run[@]}"
  exit
fi

hack/tools.sh cluster-packages
for version in first second; do
  echo "Building the image localhost/unstale:$version"
  "${source[$version]}/hack/image.sh" "$version" "$work/$version.tar"
done
E2E_IMAGE=localhost/unstale:first E2E_NEXT_IMAGE=localhost/unstale:second \
  hack/cluster.sh --load "$work/first.tar" --load "$work/second.tar" "${run[@]}"
