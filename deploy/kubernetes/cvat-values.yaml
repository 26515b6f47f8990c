# Values to add to CVAT's Helm chart: they switch Nuclio on, and name the registry that holds function images.
nuclio:
  enabled: true
  registry:
    secretName: registry-credentials  # kubectl create secret docker-registry registry-credentials ...
    pushPullUrl: registry.example.com/cvat

# The plugin, from a ConfigMap in the release's namespace:
#   splitgcn plugin export plugin-files && kubectl create configmap splitgcn-plugin --from-file plugin-files
cvat:
  frontend:
    additionalVolumes:
      - name: splitgcn-plugin
        configMap:
          name: splitgcn-plugin
    additionalVolumeMounts:
      - name: splitgcn-plugin
        subPath: splitgcn.user.js
        mountPath: /usr/share/nginx/html/splitgcn.user.js
      - name: splitgcn-plugin
        subPath: splitgcn.conf
        mountPath: /etc/nginx/conf.d/splitgcn.conf
