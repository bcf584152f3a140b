#!/usr/bin/env bash
# Builds the controller's image. `make image` runs it, with IMAGE and LDFLAGS set.
set -euo pipefail
cd "$(dirname "$0")/.."

fail() { echo "error: $*" >&2; exit 1; }

if [ -z "${CONTAINER_TOOL:-}" ]; then
  for tool in docker podman buildah; do
    # A docker client without an engine is passed over.
    if "$tool" info >/dev/null 2>&1; then CONTAINER_TOOL=$tool; break; fi
  done
fi
[ -n "${CONTAINER_TOOL:-}" ] || fail "building an image takes a working docker, podman or buildah"

if [ -z "${CA_ROOTS:-}" ]; then
  for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem; do
    if [ -s "$file" ]; then CA_ROOTS=$file; break; fi
  done
fi
[ -s "${CA_ROOTS:-}" ] || fail "found no CA roots; name a PEM file with CA_ROOTS=FILE"

arch=${ARCH:-$(go env GOARCH)}
mkdir -p dist/image
GOOS=linux GOARCH=$arch go build -trimpath -ldflags "-s -w $LDFLAGS" -o dist/image/shoal ./cmd/shoal
# The image's user is not the files' owner, whatever the umask here.
chmod 755 dist/image/shoal
install -m 644 "$CA_ROOTS" dist/image/ca-certificates.crt
install -m 644 LICENSE dist/image/LICENSE
"$CONTAINER_TOOL" build --platform "linux/$arch" --tag "$IMAGE" .
echo "Built $IMAGE. Push it with: $CONTAINER_TOOL push $IMAGE"
