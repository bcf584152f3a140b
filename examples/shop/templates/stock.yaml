# No pod mounts this. store reads it through the API, which its Role allows.
apiVersion: v1
kind: ConfigMap
metadata:
  name: stock
data:
  apples: "12"
