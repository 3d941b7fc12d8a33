#!/bin/bash
# Installs packages from conda-forge into a new folder, and leaves no folder if that fails.
#
# usage: scripts/conda-tools.sh FOLDER PACKAGE=VERSION... [--no-deps]
set -euo pipefail

if ! manager=$(command -v micromamba || command -v conda); then
	echo "Found neither micromamba nor conda to fetch packages from conda-forge." >&2
	exit 1
fi
echo "Fetching ${*:2} from conda-forge" >&2
mkdir -p "$1"
folder=$(cd "$1" && pwd)
trap 'rm -rf "$folder"' EXIT
for _ in 1 2; do
	rm -rf "$folder"
	if "$manager" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${@:2}" >/dev/null; then
		trap - EXIT
		exit 0
	fi
done
exit 1
