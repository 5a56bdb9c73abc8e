# Kubernetes, with KubeRay 1.6 or later: a small head, and up to eight GPU workers that come and go with the work.
# Set the image and the command, and run:
#
#   kubectl apply -f cluster/kuberay.yaml
#
# This file has not been run on Kubernetes. docs/cluster.md says what has been checked.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: studies
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: study
spec:
  # Workers start from zero, so there is no GPU to be seen at first: --gpus-per-trial asks for one.
  entrypoint: study search --dataset banking --gpus-per-trial 0.25 --out /data/studies/banking
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    # The image's version of Ray. KubeRay needs it to turn the token on.
    rayVersion: "2.61.0"
    # KubeRay makes a random token, keeps it in a Secret, and gives it to the pods as RAY_AUTH_TOKEN.
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    headGroupSpec:
      # No trial runs on the head: it holds the study folder, and must stay responsive.
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          # A new volume belongs to root. This lets the image's user write to it.
          securityContext: {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
          containers:
            - name: head
              # Built from cluster/Dockerfile.
              image: &image YOUR_IMAGE
              env: &env
                - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
                - {name: RAY_USAGE_STATS_REPORT_URL, value: ""}
              resources:
                limits: {cpu: "2", memory: 8Gi}
              volumeMounts:
                - {name: studies, mountPath: /data}
          volumes:
            - name: studies
              persistentVolumeClaim: {claimName: studies}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                env: *env
                resources:
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
