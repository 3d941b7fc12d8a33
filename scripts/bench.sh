#!/bin/bash
# Times snapmri beside BART and PyTorch, where they are installed, and ends with one table.
#
#   scripts/bench.sh [cpu]   the race against BART, the sampler, a training step, each stage, start-up
#   scripts/bench.sh cuda    the same on a GPU within a minute, with a folder of volumes in place of the race
#   scripts/bench.sh check   only checks that the PyTorch twin reproduces the sampler and a training step
#
# Settings, from the environment:
#   SNAPMRI, BENCH   the program (bin/snapmri) and internal/cmd/bench (built here); given both, no Go is needed
#   PYTHON           a Python with torch, numpy and safetensors (python3)
#   MODEL            the weights (builtin)
#   MODES            PyTorch's modes, in order (on a CPU bf16,fp32,bf16+compile,fp32+compile; on a GPU bf16,fp32)
#   LIMIT            the seconds after which whatever is left is dropped (1800 on a CPU, 56 on a GPU)
#   BATCH, ROWS      the strips in a training step (4 of 32 rows on a CPU, 16 of 64 on a GPU)
set -uo pipefail

root=$(realpath "$(dirname "$0")/..")
mode=${1:-cpu}
case $mode in
cpu | check) device=cpu repeat=3 defaults=(1800 "bf16,fp32,bf16+compile,fp32+compile" 4 32) ;;
cuda) device=cuda repeat=10 defaults=(56 "bf16,fp32" 16 64) ;;
*) echo "usage: scripts/bench.sh [cpu|cuda|check]" >&2 && exit 2 ;;
esac
limit=${LIMIT:-${defaults[0]}} modes=${MODES:-${defaults[1]}} batch=${BATCH:-${defaults[2]}} rows=${ROWS:-${defaults[3]}}
snapmri=${SNAPMRI:-$root/bin/snapmri} python=${PYTHON:-python3} model=${MODEL:-builtin}

work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
tool=${BENCH:-$work/bench}
[[ -n ${BENCH-} ]] || go build -C "$root" -tags "${device#cpu}" -o "$tool" ./internal/cmd/bench || exit
SECONDS=0 status=0

# within SECONDS COMMAND... runs a command for at most that long, and not past the limit.
within() {
	local left=$((limit - SECONDS))
	((left > 0)) && timeout --foreground --kill-after=1 $(($1 < left ? $1 : left)) "${@:2}"
}

# step COMMAND... goes on after a failure, so that the table still holds all that could be measured.
step() {
	within "$limit" "$@" && return
	echo "Failed or out of time, after $SECONDS s: $*"
	status=1
}

bench=("$tool" --out "$work" --device "$device" --model "$model")
twin=("$python" -B -W ignore::FutureWarning "$root/scripts/twin/main.py" --device "$device")

if [[ $mode == check ]]; then
	bench+=(--float32 --repeat 1)
	step "${bench[@]}" sampler wrapped brain knee >/dev/null
	step "${bench[@]}" train --batch 3 --rows 19 wrapped knee >/dev/null
	step "${twin[@]}" check "$work"
	exit $status
fi

# record JOB START COUNT adds the time since START, over COUNT, to the table.
record() { awk -v job="$1" -v from="$2" -v to="$(date +%s.%N)" -v n="$3" \
	'BEGIN { if (n) print job "\tsnapmri\t" (to - from) / n }' >>"$work/times.tsv"; }

start_up() {
	local start
	"$snapmri" phantom "$work/tiny.h5" --size 16 --slices 1 --coils 1 --quiet
	for _ in 1 2 3 4 5; do
		start=$(date +%s.%N)
		within 5 "$snapmri" recon "$work/tiny.h5" --out "$work/tiny" --overwrite --model "$model" --device cpu --quiet &&
			record start-up "$start" 1
	done
}

# folder times 24 names for one volume, which is thus read from memory. It counts the volumes done in 10 s.
folder() {
	local start
	mkdir "$work/scans" "$work/results"
	for i in $(seq 24); do ln "$work/volume.h5" "$work/scans/$i.h5" || return; done
	start=$(date +%s.%N)
	within 10 "$snapmri" recon "$work/scans" --out "$work/results" --accel 4 --model "$model" --device "$device" --quiet
	record folder "$start" $((16 * $(find "$work/results" -name '[0-9]*.h5' | wc -l)))
}

has_torch=$("$python" -c 'from importlib.util import find_spec as f; print(all(map(f, ("torch", "safetensors"))))')
if [[ $device == cuda ]]; then
	# Meanwhile the driver compiles the kernels, and keeps them.
	mkdir "$work/warm"
	within 20 "$snapmri" phantom "$work/volume.h5" --slices 16 --coils 16 --quiet &
	within 20 "$tool" --out "$work/warm" --device cuda --model "$model" --repeat 1 train wrapped >/dev/null &
fi
peaks=
[[ $has_torch != True ]] || peaks=$(within $((limit / 4)) "${twin[@]}" peak "$work")
wait
read -r peak peak32 <<<"$peaks"
bench+=(--repeat "$repeat" --peak "${peak:-0}" --peak32 "${peak32:-0}")
echo "$(nproc) cores.${peak:+ Peak, by the largest products in PyTorch: $peak GFLOP/s, $peak32 in float32.} Ready after $SECONDS s."

step "${bench[@]}" sampler brain knee
step "${bench[@]}" train --batch "$batch" --rows "$rows" brain
step "${bench[@]}" --repeat 3 stages brain knee
start_up
if [[ $device == cuda ]]; then
	folder
elif command -v bart >/dev/null; then
	for _ in 1 2 3; do step "${bench[@]}" race --snapmri "$snapmri" knee; done
else
	echo "BART is not installed, so there is no race."
fi
if [[ $has_torch == True ]]; then
	echo "PyTorch starts after $SECONDS s."
	step "${twin[@]}" --modes "$modes" --repeat "$repeat" time "$work"
else
	echo "$python lacks torch or safetensors, so PyTorch is not timed; set PYTHON."
fi

awk -F'\t' '
	$2 == "snapmri" { if (!($1 in ours) || $3 < ours[$1]) ours[$1] = $3; next }
	!($1 in theirs) || $3 < theirs[$1] { theirs[$1] = $3; rival[$1] = $2 }
	function row(label, job, value, unit) {
		if (!(job in ours)) return
		printf "%-54s %9.2f %-8s", label, value, unit
		if (job in theirs && label !~ /per draw/) printf " %9.2f ms %7.2fx  %s", 1e3 * theirs[job], theirs[job] / ours[job], rival[job]
		print ""
	}
	function ms(label, job) { if (job in ours) row(label, job, 1e3 * ours[job], "ms") }
	END {
		printf "\n%-54s %9s %-8s %12s %8s\n", "", "snapmri", "", "best rival", "lead"
		ms("Whole command, per slice: 15 x 640 x 368, x4", "race-knee")
		ms("Sampler, 16 draws: 15 x 640 x 368, x4", "sampler-knee")
		ms("Sampler, 16 draws: 16 coils, 320 x 320, x8", "sampler-brain")
		if ("sampler-brain" in ours) row("  per draw, encoder included", "sampler-brain", 1e3 * ours["sampler-brain"] / 16, "ms")
		ms("Training step: " strips, "train-brain")
		if ("folder" in ours) row("Folder of 16 x 16 x 640 x 320 volumes, x4", "folder", 1 / ours["folder"], "slices/s")
		ms("Start-up: recon of 16 x 16 pixels on the CPU", "start-up")
	}' strips="$batch strips of $rows x 320" "$work/times.tsv"
exit $status
