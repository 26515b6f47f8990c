# Values to add to CVAT's Helm chart: they switch Nuclio on, and name the registry that holds function images.
nuclio:
  enabled: true
  registry:
    secretName: registry-credentials  # kubectl create secret docker-registry registry-credentials ...
    pushPullUrl: registry.example.com/cvat
