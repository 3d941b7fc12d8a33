#!/bin/bash
# Writes a tarball and a .deb to dist/. The program in them needs only the C library. Run it through make dist.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
libraries=(libhdf5-dev libaec-dev zlib1g-dev)
scripts/install-packages.sh "${libraries[@]}" binutils

work=$PWD/build/dist
rm -rf "$work" dist
mkdir -p "$work/lib" dist

# The linker finds these scripts before the shared libraries that gonum/hdf5 asks for.
for name in hdf5 hdf5_hl; do
	echo 'GROUP(-l:libhdf5_serial_hl.a -l:libhdf5_serial.a -l:libsz.a -l:libaec.a -l:libz.a -lm -ldl)' >"$work/lib/lib$name.a"
done
CGO_LDFLAGS="\"-L$work/lib\"" go build -trimpath -tags cuda -ldflags=-s -o "$work/snapmri" ./cmd/snapmri

read -r _ version _ < <("$work/snapmri" --version)
architecture=$(dpkg --print-architecture)
name=snapmri-$version-linux-$architecture
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export SOURCE_DATE_EPOCH

scripts/install-files.sh "$work/snapmri" "$work/$name" >/dev/null
scripts/notices.sh "${libraries[@]}" >"$work/$name/share/doc/snapmri/NOTICES"
tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -czf "dist/$name.tar.gz" "$name"

usr=$work/deb/usr
mkdir -p "$work/deb/DEBIAN"
mv "$work/$name" "$usr"
mv "$usr/share/zsh/site-functions" "$usr/share/zsh/vendor-completions"
mv "$usr/share/doc/snapmri/LICENSE" "$usr/share/doc/snapmri/copyright"
ln -s copyright "$usr/share/doc/snapmri/LICENSE"
gzip -9n "$usr/share/man/man1/snapmri.1"
cat >"$work/deb/DEBIAN/control" <<END
Package: snapmri
Version: $version
Architecture: $architecture
Maintainer: $(git log -1 --format='%cn <%ce>')
Installed-Size: $(du -sk "$usr" | cut -f1)
Depends: libc6 (>= $(objdump -T "$work/snapmri" | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -n 1))
Section: science
Priority: optional
Description: MRI reconstruction with uncertainty maps
 Reconstructs undersampled multi-coil k-space, from fastMRI and ISMRMRD files,
 on the CPU or an NVIDIA GPU. For research: it is not a medical device.
END
dpkg-deb --root-owner-group -Zgzip --build "$work/deb" "dist/snapmri_${version}_$architecture.deb" >/dev/null

(cd dist && sha256sum snapmri* | tee SHA256SUMS)
