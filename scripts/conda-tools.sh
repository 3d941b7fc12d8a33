#!/bin/bash
# Installs packages from conda-forge into a new folder, and leaves no folder if that fails.
#
# usage: scripts/conda-tools.sh FOLDER [--no-deps] PACKAGE=VERSION...
set -euo pipefail

if ! command -v micromamba >/dev/null; then
	echo "micromamba is needed to fetch ${*:2}" >&2
	exit 1
fi
mkdir -p "$1"
folder=$(cd "$1" && pwd)
trap 'rm -rf "$folder"' EXIT
for _ in 1 2; do
	rm -rf "$folder"
	if micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${@:2}"; then
		trap - EXIT
		exit 0
	fi
done
exit 1
