#!/bin/bash
# Installs those of the named Debian packages that are missing, as root or through sudo.
# On other systems it only names them. Exits 1 if it tried and could not.
#
# usage: scripts/install-packages.sh PACKAGE...
set -euo pipefail

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
	echo "This is not Debian or Ubuntu. If a step fails, install your system's equivalents of: $*" >&2
	exit 0
fi

missing=()
for package in "$@"; do
	[[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

apt=(env DEBIAN_FRONTEND=noninteractive apt-get --yes -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0)
((EUID == 0)) || apt=(sudo "${apt[@]}")

echo "Installing ${missing[*]}" >&2
# One unreachable source fails the update, though the packages may come from another.
"${apt[@]}" update || true
if ! "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null; then
	echo "Could not install them. As root, run: apt-get install ${missing[*]}" >&2
	exit 1
fi
