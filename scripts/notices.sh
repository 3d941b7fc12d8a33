#!/bin/bash
# Prints the terms of everything that a release holds besides snapmri's own code.
#
# usage: scripts/notices.sh DEBIAN_PACKAGE...      The packages are the statically linked C libraries.
set -euo pipefail

# section TITLE FILE...
section() {
	printf '\n\n%s\n%s\n\n' "$1" "${1//?/=}"
	cat "${@:2}"
}

cat <<END
Third-party notices for snapmri

The built-in model was trained on public images. Their sources, terms and credit are in docs/model.md.
The uncertainty scale is Inferno, by Nathaniel Smith and Stéfan van der Walt (CC0).
NVIDIA's driver is not included. The GPU code was compiled with NVIDIA's CUDA toolkit.
END

goroot=$(go env GOROOT)
if [[ -f $goroot/LICENSE ]]; then
	section "Go $(go env GOVERSION)" "$goroot/LICENSE"
else
	section "Go $(go env GOVERSION)" /usr/share/doc/golang-*-go/copyright
fi

packages=$(go list -tags cuda -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/snapmri)
sort -u <<<"$packages" | while read -r module version folder; do
	mapfile -t files < <(find "$folder" -maxdepth 1 -type f -iregex '.*/\(\(un\)?licen[cs]e\|copying\|notice\|patents\)[^/]*' | sort)
	if ((${#files[@]} == 0)); then
		echo "found no licence in $module" >&2
		exit 1
	fi
	section "$module $version" "${files[@]}"
	case $module in
	golang.org/x/image) section "The Go fonts" "$folder/font/gofont/ttfs/README" ;;
	github.com/golang/freetype) section "This software is based in part on the work of the FreeType Team" "$folder/licenses/ftl.txt" ;;
	esac
done

for package in "$@"; do
	section "$package $(dpkg-query --show --showformat='${Version}' "$package")" "/usr/share/doc/$package/copyright"
done
