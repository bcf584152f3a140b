#!/usr/bin/env bash
# Fails if `make generate` would change anything. It runs on a copy, so the checkout is never touched.
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/checkout"
tar -c --exclude=./.git --exclude=./bin --exclude=./dist -f - . | tar -x -C "$scratch/checkout" -f -
cd "$scratch"
cp -R checkout generated

(cd generated && go generate ./...)
if ! diff -rq checkout generated >&2; then
  echo "generated files are stale: run make generate" >&2
  exit 1
fi
