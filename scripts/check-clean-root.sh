#!/bin/bash
# Follows docs/install.md in a bare Debian system that debootstrap makes under TMPDIR. The tarball and then the
# .deb must each reconstruct a phantom there without libhdf5. Then an ordinary user with sudo clones the last
# commit, and runs make demo twice, make test and make install. Only Go and its downloaded modules come from this machine.
#
# usage: make dist && sudo scripts/check-clean-root.sh [SUITE]
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:/usr/local/go/bin

scripts/install-packages.sh debootstrap
go mod download
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase --include=sudo,make,git "${1:-bookworm}" "$root" >/dev/null
cp /etc/hosts "$root/etc"
cp -r dist "$root/dist"
git bundle create --quiet "$root/snapmri.bundle" HEAD
mkdir "$root/usr/local/go" "$root/modules"

cat >"$root/check" <<'END'
set -eux
reconstruct() {
	cd "$(mktemp -d)"
	"$1" --version
	"$1" phantom scan.h5 --slices 1
	"$1" recon scan.h5 --accel 4 --out results
	test -s results/scan.png
}
test -z "$(find /usr/lib -name 'libhdf5*' -o -name 'libcuda*')"
tar -xzf /dist/*.tar.gz -C /opt
reconstruct /opt/snapmri-*/bin/snapmri
dpkg --install /dist/*.deb
reconstruct snapmri
dpkg --purge snapmri
hash -r

useradd --create-home user
echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
su --login user --command '
	set -eux
	export PATH=$PATH:/usr/local/go/bin GOPROXY=file:///modules
	git clone --quiet --bare /snapmri.bundle origin.git
	git clone --quiet "file://$PWD/origin.git" snapmri
	cd snapmri
	make demo
	make demo
	test -s demo/x4/phantom.png
	make test
	sudo make install
	make install PREFIX="$HOME/.local"
	test -z "$(find . -user root)"
	snapmri --version | grep "commit $(git rev-parse --short=12 HEAD))"
'
reconstruct /usr/local/bin/snapmri
END

# The mounts exist only for this one process.
unshare --mount bash -eus "$root" "$(go env GOROOT)" "$(go env GOMODCACHE)/cache/download" <<'END'
mount -t proc proc "$1/proc"
mount --bind -o ro "$2" "$1/usr/local/go"
mount --bind -o ro "$3" "$1/modules"
env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin chroot "$1" bash /check </dev/null
END
echo "ok: the tarball, the .deb, make demo, make test and make install work on a bare system"
