# The image for cluster/kuberay.yaml. Build it in the checkout:
#
#   docker build -f cluster/Dockerfile -t YOUR_IMAGE .
#
# PyPI's torch brings its own CUDA libraries, so a node needs only NVIDIA's driver. This file has not been built.
FROM python:3.11-slim
# KubeRay's probes use wget.
RUN apt-get update && apt-get install -y --no-install-recommends wget && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY cluster /source/cluster
COPY search_spaces /source/search_spaces
COPY study /source/study
COPY trainers /source/trainers
RUN pip install --no-cache-dir -c /source/constraints.txt '/source[cluster]'
# GKE mounts NVIDIA's driver and nvidia-smi here, and leaves it to the image to look there.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
ENV PATH=$PATH:/usr/local/nvidia/bin
RUN useradd --create-home --uid 1000 study
USER 1000
WORKDIR /home/study
