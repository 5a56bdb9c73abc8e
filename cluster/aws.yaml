# AWS: a small head that stays, and spot GPU workers that come and go with the work.
# It needs `pip install boto3` and AWS credentials. Run from the checkout:
#
#   ray up cluster/aws.yaml
#   ray submit cluster/aws.yaml cluster/submit.py -- search --dataset banking --out s3://YOUR_BUCKET/studies/banking
#
# In a bucket, the study outlives the head. Only the head reads and writes it, and needs no more rights there than:
#
#   {"Version": "2012-10-17", "Statement": [
#     {"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "arn:aws:s3:::YOUR_BUCKET"},
#     {"Effect": "Allow", "Action": ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"],
#      "Resource": "arn:aws:s3:::YOUR_BUCKET/studies/*"}]}
#
# Ray gives the head a role with AmazonEC2FullAccess and AmazonS3FullAccess, and the workers none. If you name an
# IamInstanceProfile below, it makes no role. By Ray's source, that profile needs the bucket's rights and these:
#
#   ec2:Describe*                      in your region
#   ec2:RunInstances, ec2:CreateTags   in your region, and RunInstances for the workers' instance type
#   ec2:TerminateInstances             on instances whose tag ray-cluster-name is study
#
# Your account must then already have the service-linked role for spot instances. No such profile has been tried.
#
# This file passes Ray's schema, but has not been run on AWS.
cluster_name: study
max_workers: 8
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # No trial runs on the head: it runs the driver, and must stay responsive.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      # Without a profile of your own, Ray gives the head full access to EC2 and S3: see docs/cluster.md.
      # IamInstanceProfile: {Name: YOUR_PROFILE}
      # An Ubuntu 22.04 or 24.04 image of your region with NVIDIA's driver, such as the Deep Learning Base AMI.
      ImageId: &image YOUR_IMAGE_ID
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 150}
  gpu_spot:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 4, GPU: 1}
    node_config:
      InstanceType: g5.xlarge
      ImageId: *image
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}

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

setup_commands:
  # A new machine runs its own updates at first, and holds apt's locks meanwhile.
  - for attempt in $(seq 60); do sudo apt-get update -q && break; sleep 5; done
  - sudo DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 install -qy python3-pip tmux
  - bash ~/study-source/cluster/setup.sh 3.11 boto3
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    RAY_USAGE_STATS_REPORT_URL=
    ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats

worker_start_ray_commands:
  - ray stop
  - >-
    RAY_USAGE_STATS_REPORT_URL=
    ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
