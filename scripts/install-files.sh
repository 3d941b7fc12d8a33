#!/bin/bash
# Copies a built program under a prefix, with its manual and the shells' completions.
#
# usage: scripts/install-files.sh SNAPMRI PREFIX      Run from the top of the repository.
set -euo pipefail
umask 022
snapmri=$1 prefix=$2

install -D -m 755 "$snapmri" "$prefix/bin/snapmri"
while read -r format path; do
	"$snapmri" manual "$format" | install -D -m 644 /dev/stdin "$prefix/share/$path"
done <<END
man man/man1/snapmri.1
bash bash-completion/completions/snapmri
zsh zsh/site-functions/_snapmri
fish fish/vendor_completions.d/snapmri.fish
END
mkdir -p "$prefix/share/doc/snapmri"
cp -r --no-preserve=mode LICENSE ./*.md docs "$prefix/share/doc/snapmri"
echo "Installed $prefix/bin/snapmri"
