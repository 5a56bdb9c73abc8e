#!/usr/bin/env bash
# Starts Ray on the nodes of a Slurm job, and runs one `study` command there:
#
#   sbatch cluster/slurm.sbatch run --dataset intents.csv
#
# It needs the ~/study-env of setup.sh on each node. Options of sbatch, before this file's name, replace these.
#SBATCH --job-name=study
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=4
#SBATCH --gpus-per-node=1
#SBATCH --mem=32G
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -euo pipefail
export PATH="$HOME/study-env/bin:$PATH"

# A study goes on where it was stopped. So the job goes back into the queue, with its options, and Slurm then ends this run.
queue_again() {
  ((${SLURM_RESTART_COUNT:-0} < ${STUDY_MOST_REQUEUES:-20})) || return 0
  echo "Queueing job $SLURM_JOB_ID again, as $1."
  scontrol requeue "$SLURM_JOB_ID" || true
}
trap 'queue_again "its time is nearly up"' USR1
# A preempted job gets the signal that `scancel` sends too, but has a PreemptTime.
trap '[[ $(scontrol show job "$SLURM_JOB_ID") =~ JobState=[RC].*PreemptTime=[0-9] ]] && queue_again "it was preempted"; exit 143' TERM

# A new token for each job. srun hands it to the other nodes with the environment, so `ps` does not show it.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=
# The default is in your home, which the nodes usually share. This should be on each node's own disk.
export STUDY_CACHE_DIR="${STUDY_CACHE_DIR:-/tmp/study-cache-$UID}"

# Another job's Ray may be on the same node, so the ports and the folder are this job's own.
port=$((20000 + SLURM_JOB_ID % 5000 * 2))
address="$(hostname):$port"
scratch=$(mktemp -d "/tmp/ray-$SLURM_JOB_ID-XXXX")
# Unless its home has this file, Ray's head asks the cloud metadata address which cloud it is on.
echo '{}' >"$scratch/ray_bootstrap_config.yaml"
# Ray would count all of a node's CPUs. It finds the job's GPUs by CUDA_VISIBLE_DEVICES.
start=(ray start --block --num-cpus="$SLURM_CPUS_PER_TASK" --min-worker-port=0 --max-worker-port=0)

HOME=$scratch "${start[@]}" --head --port="$port" --ray-client-server-port=$((port + 1)) \
  --temp-dir="$scratch" --include-dashboard=false &
head=$!
trap 'jobs -p | xargs -r kill || true; wait' EXIT
# Ray writes this file once the head is up.
until [ -e "$scratch/ray_current_cluster" ]; do
  kill -0 "$head"
  sleep 1
done

if ((others = SLURM_JOB_NUM_NODES - 1)); then
  srun --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    --export=ALL "${start[@]}" --address="$address" &
fi

# In the background, as a trap waits for any command in the foreground.
RAY_ADDRESS=$address study "$@" &
driver=$!
while kill -0 "$driver" 2>/dev/null; do wait "$driver" || true; done
wait "$driver"
