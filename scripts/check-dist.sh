#!/bin/bash
# Unpacks what make dist wrote, outside the repository, and checks its contents and that it reconstructs a phantom.
# check-clean-root.sh goes further, on a system without libhdf5.
set -euo pipefail
dist=$(realpath "$(dirname "$0")/../dist")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'echo "failed: $BASH_COMMAND" >&2' ERR

cd "$dist"
sha256sum --check --quiet SHA256SUMS
cd "$work"
tar -xzf "$dist"/*.tar.gz --strip-components=1
dpkg-deb --extract "$dist"/*.deb deb
cmp bin/snapmri deb/usr/bin/snapmri

needed=$(readelf -d bin/snapmri | awk '/NEEDED/ && !/\[(libc|libm|libdl|libpthread|libresolv|ld-linux.*)\.so/')
test -z "$needed"
grep -q -- '-tags=cuda' <<<"$(go version -m bin/snapmri)"
bin/snapmri --version | grep -E '\(commit .+\), model [0-9a-f]+'

for file in man/man1/snapmri.1 bash-completion/completions/snapmri zsh/site-functions/_snapmri \
	fish/vendor_completions.d/snapmri.fish doc/snapmri/{LICENSE,README.md,docs/model.md}; do
	wc -c "share/$file" | grep -v '^0 '
done
for part in libhdf5 gorgonia.org/cu 'The Go fonts'; do
	grep -q "^$part" share/doc/snapmri/NOTICES
done

bin/snapmri phantom scan.h5 --size 128 --slices 1
bin/snapmri recon scan.h5 --accel 4 --out results
test -s results/scan.png
echo "ok: the tarball and the .deb"
