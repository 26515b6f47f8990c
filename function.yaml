# The GPU function. `splitgcn deploy` derives the CPU one, and those with other names or weights, from this file.
metadata:
  name: splitgcn
  annotations:
    name: Split-GCN
    type: interactor
    version: "2"
    min_pos_points: "0"
    min_neg_points: "0"
    startswith_box_optional: "true"  # CVAT takes any text here as true, "false" included
    help_message: >-
      Click the object or draw a box around it, then left-click what is missing and right-click what is too much.
      Each part becomes its own polygon. Without the Split-GCN plugin, turn on "Convert masks to polygons" first, and
      group the parts with G.

spec:
  # The plugin knows this project's functions by the description's first word.
  description: "Split-GCN: polygons from a box and clicks, one for each part of an object"
  runtime: python:3.11
  handler: handler:handler
  eventTimeout: 100s
  readinessTimeoutSeconds: 120

  securityContext:
    runAsUser: 65534  # nobody
    runAsGroup: 65534

  build:
    baseImage: splitgcn-base:gpu  # built from the Dockerfile

  env:
    - name: SPLITGCN_DEVICE
      value: cuda
    - name: SPLITGCN_OUTPUT
      value: polygons

  resources:
    limits:
      nvidia.com/gpu: 1

  triggers:
    http:
      kind: http
      numWorkers: 1
      workerAvailabilityTimeoutMilliseconds: 60000
      attributes:
        port: 31710  # fixed, and below the ephemeral range: a random port changes at reboot and CVAT gets 503
        maxRequestBodySize: 268435456  # above the handler's own limit, so that it is the one to give the reason

  platform:
    attributes:
      restartPolicy:
        name: always
      mountMode: volume
