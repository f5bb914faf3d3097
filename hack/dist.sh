#!/usr/bin/env bash
# Builds a release into dist/. Its version is the chart's appVersion. PLATFORMS narrows the binaries.
set -euo pipefail
cd "$(dirname "$0")/.."

hack/tools.sh helm
helm=${XDG_CACHE_HOME:-$HOME/.cache}/unstale/tools/helm/bin/helm
version=$(sed -n 's/^appVersion: //p' charts/unstale/Chart.yaml)
commit=$(git describe --always --dirty --abbrev=40 --exclude '*' 2>/dev/null || echo unknown)
cli=github.com/unstale/unstale/internal/cli

rm -rf dist
mkdir dist
for platform in ${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
  echo "Building for $platform"
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build -trimpath -o "dist/unstale-${platform/\//-}" \
    -ldflags "-s -w -X $cli.version=$version -X $cli.commit=$commit" ./cmd/unstale
done
"$helm" package charts/unstale --destination dist >/dev/null
cp config/install.yaml config/schema/*.json config/systemd/unstale@.service dist/
cd dist
checksums=$(sha256sum -- *)
tee SHA256SUMS <<<"$checksums"
