#!/bin/bash
# Proves recon.sbatch on a one-node Slurm that this script starts on loopback and stops again: it runs
# an array, kills (SIGKILL) and requeues a task halfway, and compares the results with those of a single run.
#
# usage: scripts/check-slurm.sh [SNAPMRI]      Run as root. Needs Debian's slurm-wlm.
set -euo pipefail

SNAPMRI=$(realpath "${1:-bin/snapmri}")
sbatch_script=$(realpath "$(dirname "$0")/recon.sbatch")
port=${PORT:-16817}
work=$(mktemp -d)
export SNAPMRI SLURM_CONF=$work/slurm.conf
daemons=()

stop() {
	local status=$?
	if ((status != 0)); then
		tail -n 15 "$work"/*.log "$work"/*.out >&2 || true
		timeout 5 scancel --partition=all || true
	fi
	for pid in "${daemons[@]}"; do
		kill "$pid" || true
		wait "$pid" || true
	done
	rm -rf "$work"
}
trap stop EXIT
cd "$work"
chmod 755 . # munged insists that every user can reach its socket

# await WHAT COMMAND... waits up to five minutes for the command to succeed.
await() {
	local deadline=$((SECONDS + 300))
	until "${@:2}"; do
		if ((SECONDS > deadline)); then
			echo "gave up waiting for $1" >&2
			exit 1
		fi
		sleep 0.1
	done
}
node_is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }
task_is() { [[ $(squeue --noheader --jobs="$1" --format=%T) == "$2" ]]; }
queue_is_empty() { [[ -z $(squeue --noheader) ]]; }

host=$(hostname -s)
cat >slurm.conf <<END
ClusterName=check
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort=$port
SlurmdPort=$((port + 1))
SlurmUser=root
AuthInfo=socket=$work/munge.socket,cred_expire=5
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc=$work/jobs.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SchedulerParameters=sched_interval=1
SlurmdParameters=config_overrides
NodeName=node NodeHostname=$host NodeAddr=127.0.0.1 CPUs=2 RealMemory=4096
PartitionName=all Nodes=node Default=YES
END
mkdir state spool
mungekey --create --keyfile=munge.key
munged --foreground --key-file="$work/munge.key" --socket="$work/munge.socket" \
	--pid-file="$work/munged.pid" --seed-file="$work/munge.seed" 2>munged.log &
daemons=($!)
await munged test -S munge.socket
slurmctld -D 2>slurmctld.log &
daemons=($! "${daemons[@]}")
slurmd -D -N node 2>slurmd.log &
daemons=($! "${daemons[@]}")
await "the node" node_is_idle

for i in $(seq 12); do
	"$SNAPMRI" phantom "scans/site$((i % 2))/scan$i.h5" --size 128 --coils 4 --slices 10 --seed "$i" --quiet
done
flags=(--accel 4 --device cpu)
"$SNAPMRI" recon scans --out single "${flags[@]}" --quiet

job=$(sbatch --parsable --array=0-2 --cpus-per-task=1 --output=task%a.out "$sbatch_script" scans --out array "${flags[@]}")
await "task 1 to finish a file" grep -qs '^done' task1.out
scancel --batch --signal=KILL "${job}_1"
await "task 1 to die" task_is "${job}_1" ""
scontrol requeue "${job}_1"
await "task 1 to be requeued" task_is "${job}_1" PENDING
scontrol update JobId="${job}_1" StartTime=now
await "the array" queue_is_empty

cat task1.out
# The second attempt found some of the task's four files done, and did the others.
grep -Eq '^4 files: [123] done, [123] skipped' task1.out
(($(grep -c JobState=COMPLETED jobs.log) == 3))
diff -r single array
echo "ok: the array's $(find array -type f | wc -l) files equal the single run's, byte for byte"
