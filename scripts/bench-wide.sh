#!/bin/bash
# Times every command on the CPU over many sizes, one change at a time, so that outliers show. The cost is
# processor time per pixel of the result, and "!" marks a row that costs over twice as much as the one above
# it or below it in its group. Rows whose helper programs are missing are left out.
#
# usage: scripts/bench-wide.sh [GROUP...]   of: sizes phases coils draws gzip mrd files avx2 commands
# SNAPMRI names the program (bin/snapmri), and MODEL the weights (builtin).
set -euo pipefail

root=$(realpath "$(dirname "$0")/..")
snapmri=$(realpath "${SNAPMRI:-$root/bin/snapmri}")
model=${MODEL:+$(realpath "$MODEL")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -C "$root" -o "$work/cost" ./internal/cmd/cost
cd "$work"
common=(--out out --model "${model:-builtin}" --device cpu --quiet)
slices=4

# measure LABEL PIXELS ARGUMENT... runs snapmri, and prints the label, pixels, seconds and processor seconds.
measure() {
	rm -rf out out.checkpoint
	if ./cost "$snapmri" "${@:3}" >row 2>log; then echo "$1|$2|$(<row)"; else echo "$1 failed: $(tail -1 log)"; fi
}

# scan HEIGHT WIDTH COILS [FILE [SEED]] writes a phantom, by default scan.h5.
scan() {
	"$snapmri" phantom "${4:-scan.h5}" --size "$1" --width "$2" --coils "$3" --seed "${5:-0}" --slices "$slices" --overwrite --quiet
}

recon() { measure "$1" "$2" recon "${@:3}" --accel 4 "${common[@]}"; }

shape() {
	scan "$@"
	recon "$1 x $2, $3 coils" $((slices * $1 * $2)) scan.h5
}

group_sizes() {
	for side in 64 96 128 192 256 320 384; do shape $side $side 8; done
	shape 640 368 8
	shape 768 396 8
}

group_phases() { for width in 208 213 256 320 322 368 372 384 386; do shape 320 $width 8; done; }

group_coils() { for coils in 1 2 4 8 16 32 64; do shape 320 320 $coils; done; }

group_draws() {
	scan 320 320 8
	for draws in 1 2 4 8 16 32 64 100; do recon "$draws draws" $((slices * 320 * 320)) scan.h5 --draws $draws; done
}

group_gzip() {
	shape 320 320 16
	command -v h5repack >/dev/null || return 0
	h5repack -f kspace:GZIP=4 -l kspace:CHUNK=1x1x640x320 scan.h5 gzip.h5
	recon "the same, gzip" $((slices * 320 * 320)) gzip.h5
}

group_mrd() {
	command -v ismrmrd_generate_cartesian_shepp_logan >/dev/null || return 0
	for repetitions in 8 80 782; do
		rm -f mrd.h5
		ismrmrd_generate_cartesian_shepp_logan -m 128 -c 4 -r $repetitions -o mrd.h5 >/dev/null
		recon "$((128 * repetitions)) lines" $((repetitions * 128 * 128)) mrd.h5
	done
}

group_files() {
	local slices=1
	scan 64 64 4
	for count in 10 100 1000; do
		mkdir -p tiny
		for i in $(seq $count); do cp scan.h5 "tiny/$i.h5"; done
		recon "$count files of 64 x 64" $((count * 64 * 64)) tiny
	done
}

group_avx2() {
	shape 320 320 8
	GODEBUG=cpu.avx512f=off recon "the same, AVX2 only" $((slices * 320 * 320)) scan.h5
}

# The other commands, each as a group of its own. A training step counts as 4 strips of 32 rows.
group_commands() {
	local shapes=("64 64" "320 213" "320 386" "768 396") height width pixels
	for command in info export sweep calibrate train; do
		echo "$command"
		for size in "${shapes[@]}"; do
			read -r height width <<<"$size"
			pixels=$((slices * height * width))
			if [[ ! -d $size ]]; then
				mkdir "$size"
				for seed in 1 2 3; do scan "$height" "$width" 8 "$size/$seed.h5" $seed; done
				"$snapmri" recon "$size/1.h5" --accel 4 "${common[@]:2}" --out "result $size"
			fi
			local row=("$height x $width" "$pixels" "$command")
			case $command in
			info) measure "${row[@]}" "$size/1.h5" ;;
			export) measure "${row[@]}" "result $size/1.h5" --out out --quiet ;;
			sweep | calibrate) measure "${row[0]}" $((3 * pixels)) "$command" "$size" --accel 4 "${common[@]}" ;;
			train) measure "${row[0]}" $((20 * 4 * 32 * width)) train "$size" --train-steps 20 --validation 1 "${common[@]}" ;;
			esac
		done
	done
}

# tabulate prints a group's rows. Lines that are not rows pass through, and part those around them.
tabulate() {
	awk -F'|' '
		{ line[NR] = $1; if (NF == 4) { wall[NR] = $3; used[NR] = $4; cost[NR] = 1e6 * used[NR] / $2 } }
		function above(i, j) { return j in cost && cost[i] > 2 * cost[j] }
		END {
			for (i = 1; i <= NR; i++)
				if (i in cost) printf "  %-26s %9.2f %9.2f %9.2f %s\n", line[i], wall[i], used[i], cost[i], above(i, i - 1) || above(i, i + 1) ? "!" : ""
				else print "  " line[i]
		}'
}

(($#)) || set -- sizes phases coils draws gzip mrd files avx2 commands
printf '  %-26s %9s %9s %9s\n' '' seconds processor 'us/pixel'
for group; do
	echo "$group"
	"group_$group" | tabulate
done
