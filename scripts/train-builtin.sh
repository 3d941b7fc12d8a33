#!/bin/bash
# Trains the built-in model on a GPU, in pieces of under ten minutes. Run it again until it says "done".
#   scripts/train-builtin.sh IMAGES MODEL [FLAG...]
# IMAGES holds NIfTI files and a SOURCES.tsv whose first two columns are file and subject. Flags go to
# `snapmri train` and win over those here: "--model builtin" continues the built-in model, and "--pause 0"
# trains in one piece. SNAPMRI names the program.
set -euo pipefail
[ $# -ge 2 ] || { sed -n '2,6s/^# \?//p' "$0" >&2; exit 2; }
images=$(realpath "$1") model=$2
shift 2

# Naming each file by its subject keeps a subject on one side of the validation split.
links=$(mktemp -d)
trap 'rm -rf "$links"' EXIT
tail -n +2 "$images/SOURCES.tsv" | while IFS=$'\t' read -r file subject _; do
  ln -s "$images/$file" "$links/sub-${subject//[^[:alnum:]]/}_$file"
done

"${SNAPMRI:-$(dirname "$0")/../bin/snapmri}" train "$links" --out "$model" --device cuda \
  --time 1050s --pause 9m --batch 24 --rows 64 --reuse 3 --rate 1.2e-3 --validation 32 "$@"
[ -e "$model.checkpoint" ] || echo "done: $model"
