# Machines that you reach by SSH. Fill in the addresses and the user, and run from the checkout:
#
#   ray up cluster/cluster.yaml
#
# Each machine needs rsync, tmux for `ray submit --tmux`, and Python 3.11 with venv or else any python3 with pip.
# The addresses must be on a private network: see docs/cluster.md.
cluster_name: study

provider:
  type: local
  head_ip: HEAD_ADDRESS
  worker_ips: [WORKER_ADDRESS_1, WORKER_ADDRESS_2]

auth:
  ssh_user: YOUR_USER
  # The head gets a copy of this key, to reach the workers. Make one for the cluster alone.
  ssh_private_key: ~/.ssh/study_cluster

# On the node: on this machine. Add your data, space, model folder or modules here.
# Not the whole checkout: Ray reads every file of a mount, even one that it does not copy.
file_mounts:
  ~/study-source/pyproject.toml: pyproject.toml
  ~/study-source/constraints.txt: constraints.txt
  ~/study-source/README.md: README.md
  ~/study-source/LICENSE: LICENSE
  ~/study-source/cluster: cluster
  ~/study-source/search_spaces: search_spaces
  ~/study-source/study: study
  ~/study-source/trainers: trainers
# `ray rsync-up` and `ray rsync-down` also skip these, without a word.
rsync_exclude: [__pycache__]

# Ray needs the same Python on all nodes. If theirs differ, give a full version here, such as 3.11.9.
setup_commands:
  - bash ~/study-source/cluster/setup.sh 3.11

# Ray's newer autoscaler does not start the workers of a `local` provider.
head_start_ray_commands:
  - ray stop
  - >-
    RAY_enable_autoscaler_v2=0 RAY_USAGE_STATS_REPORT_URL=
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats

worker_start_ray_commands:
  - ray stop
  - >-
    RAY_USAGE_STATS_REPORT_URL=
    ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
