#!/bin/bash
# Runs one shard of a fluxtrace command in each task of a Slurm job array. See cluster.md.
#
#   sbatch --array=0-7 cluster.sbatch 8 shards harvest -n 400 --seed 1
#
#SBATCH --job-name=fluxtrace
#SBATCH --cpus-per-task=2
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

if [[ $# -lt 3 || -z ${SLURM_ARRAY_TASK_ID:-} ]]; then
	echo "usage: sbatch --array=0-LAST cluster.sbatch COUNT DIR COMMAND [ARG...]" >&2
	exit 2
fi
# The count is not the array's size, so that one task can be submitted again by itself.
count=$1 dir=$2 command=$3
shift 3

exec fluxtrace "$command" --shard "$SLURM_ARRAY_TASK_ID/$count" -o "$dir/$SLURM_ARRAY_TASK_ID" "$@"
