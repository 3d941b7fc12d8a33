#!/bin/bash
# Puts the header cuda.h, version 12, into a folder: from an installed toolkit, or else from conda-forge.
# Where it cannot be had, this says so and still succeeds.
#
# usage: scripts/cuda-header.sh FOLDER
set -euo pipefail

folder=$1
[[ ! -f $folder/cuda.h ]] || exit 0
if [[ $(uname -sm) != "Linux x86_64" ]]; then
	echo "Leaving CUDA out: it needs Linux on x86-64." >&2
	exit 0
fi

# take_from TOOLKIT... copies the first usable header. Version 13 lacks functions that gorgonia/cu calls.
take_from() {
	local toolkit header
	for toolkit in "$@"; do
		for header in "$toolkit"/{.,targets/x86_64-linux}/include/cuda.h; do
			if grep -qs '^#define CUDA_VERSION 12[0-9][0-9][0-9]' "$header"; then
				install -D -m 644 "$header" "$folder/cuda.h"
				return
			fi
		done
	done
	return 1
}

take_from "${CUDA_HOME-}" "${CUDA_PATH-}" "${CONDA_PREFIX-}" /usr/local/cuda /usr/local/cuda-12* /usr && exit 0

trap 'rm -rf "$folder/fetched"' EXIT
timeout 300 "$(dirname "$0")/conda-tools.sh" "$folder/fetched" cuda-cudart-dev_linux-64=12.9 --no-deps &&
	take_from "$folder/fetched" && exit 0
echo "Leaving CUDA out: found no cuda.h of version 12. To use a GPU, install micromamba or set CUDA_HOME to a CUDA 12 toolkit." >&2
