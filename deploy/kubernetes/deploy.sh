#!/usr/bin/env bash
# Build the GPU function here, push it to a registry, and run it in the namespace of CVAT's Helm release.
# Usage, from a clone: deploy/kubernetes/deploy.sh REGISTRY NAMESPACE [REPLICAS]
set -euo pipefail
registry=${1:?name the registry} namespace=${2:?name the namespace} replicas=${3:-2}
cd "$(dirname "$0")/../.."

docker build -t splitgcn-base:gpu .
nuctl get project cvat --platform kube --namespace "$namespace" >/dev/null 2>&1 ||
    nuctl create project cvat --platform kube --namespace "$namespace"
# CVAT calls through the dashboard here, so the function gets no port outside the cluster.
nuctl deploy --project-name cvat --platform kube --namespace "$namespace" \
    --path function --file function.yaml --registry "$registry" \
    --replicas "$replicas" --http-trigger-service-type ClusterIP \
    --readiness-timeout 1800  # a node must first pull the image, which has several gigabytes
