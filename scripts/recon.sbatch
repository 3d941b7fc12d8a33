#!/bin/sh
# Runs snapmri recon as a Slurm array job, one shard per task. The arguments are those of recon:
#
#   sbatch scripts/recon.sbatch /data/scans --out /data/results
#   sbatch --array=0-31 --gres=gpu:1 scripts/recon.sbatch /data/scans --out /data/results --device cuda
#
# Submitting it again finishes what is missing. Set SNAPMRI if the program is not on the PATH.
#
#SBATCH --job-name=snapmri
#SBATCH --array=0-7
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=1G
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu

index=$(((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN) / ${SLURM_ARRAY_TASK_STEP:-1}))
exec "${SNAPMRI:-snapmri}" recon --shard "$index/$SLURM_ARRAY_TASK_COUNT" --threads "$SLURM_CPUS_PER_TASK" "$@"
