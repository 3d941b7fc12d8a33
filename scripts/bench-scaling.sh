#!/bin/bash
# Times recon on knee-sized scans (15 coils, 640 x 368, x4) on two cores, then with ten times the slices,
# files and draws. Memory is the peak of the program and its reading processes together (proportional
# set size, sampled 20 times a second). Exits 1 if that passes 1 GB or grows by over a quarter, or if
# processor time grows faster than the job. It writes 3 GB under TMPDIR.
#
# usage: scripts/bench-scaling.sh [SNAPMRI]
set -euo pipefail

snapmri=$(realpath "${1:-bin/snapmri}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

knee() { "$snapmri" phantom "$1" --slices "$2" --size 320 --width 368 --oversampling 2 --coils 15 --quiet; }

# peak_memory PID prints the most megabytes that a process and its children have held, when it ends.
peak_memory() {
	local peak=0 now
	while [[ -d /proc/$1 ]]; do
		now=$(for pid in "$1" $(pgrep -P "$1"); do cat "/proc/$pid/smaps_rollup"; done 2>/dev/null |
			awk '/^Pss:/ { sum += $2 } END { print int(sum * 1024 / 1e6) }') || true
		peak=$((now > peak ? now : peak))
		sleep 0.05
	done
	echo "$peak"
}

# measure LABEL ARGUMENT... adds a row: label, seconds, processor seconds, megabytes.
measure() {
	local TIMEFORMAT='%R %U %S' wall user system
	rm -rf out pid
	mkfifo pid
	peak_memory "$(cat pid)" >memory &
	{ time sh -c 'echo $$ >pid && exec "$@" 2>&3' sh \
		"$snapmri" recon "${@:2}" --out out --accel 4 --device cpu --threads 2 --quiet; } 3>&2 2>seconds
	wait
	read -r wall user system <seconds
	awk -v label="$1" -v wall="$wall" -v user="$user" -v sys="$system" \
		'{ printf "%-24s %9.1f %9.1f %9d\n", label, wall, user + sys, $1 }' memory | tee -a table
}

# copies FILE COUNT FOLDER
copies() { mkdir "$3" && for i in $(seq "$2"); do ln "$1" "$3/$i.h5"; done; }

# The smallest job has two files, so that files overlap in it too: each open file has a reading process.
knee short.h5 4
knee long.h5 40
copies short.h5 2 base
copies long.h5 2 slices
copies short.h5 20 files

printf '%-24s %9s %9s %9s\n' "files x slices x draws" seconds processor MB
measure "2 x 4 x 16" base --save-draws
measure "2 x 40 x 16" slices --save-draws
measure "20 x 4 x 16" files --save-draws
measure "2 x 4 x 160" base --save-draws --draws 160

awk 'NR == 1 { time = $(NF-1); memory = $NF }
	$NF >= 1000 || $NF > 1.25 * memory || $(NF-1) > 12 * time { print "past the limit: " $0; failed = 1 }
	END { exit failed }' table
