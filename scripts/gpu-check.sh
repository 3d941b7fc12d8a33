#!/bin/bash
# Checks the CUDA device against the CPU on a real GPU, then times its kernels.
#   scripts/gpu-check.sh build   only builds bin/gpu-check, to be copied with this script to the GPU's machine
#   scripts/gpu-check.sh [FLAG]  builds it where Go is installed, and runs it; flags such as -test.bench=Conv go to it
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "${1-}" = build ] || command -v go >/dev/null; then
  go test -tags cuda -c -o bin/gpu-check ./device/cuda
fi
[ "${1-}" != build ] || exit 0

export SNAPMRI_TEST_GPU=1
status=0
bin/gpu-check -test.timeout=5m || status=$?
bin/gpu-check -test.run='^$' -test.bench=. -test.benchtime=120x "$@" |
  sed -E 's/^Benchmark(Kernel\/)?(\S+)-[0-9]+\s+[0-9]+/\2/; s/\s+/ /g'
[ $status = 0 ] && echo 'Parity with the CPU: passed' || echo 'Parity with the CPU: FAILED'
exit $status
