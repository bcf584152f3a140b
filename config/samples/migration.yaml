# Moves one replica of the FleetDeployment web from the member east to west. The new one is available before the old
# one stops. The workload needs placement.rebalance: false, or its weights would undo the move.
apiVersion: shoal.dev/v1
kind: Migration
metadata:
  name: web-to-west
spec:
  workload: {kind: FleetDeployment, name: web}
  replicas: 1
  from: {cluster: east}
  to: {cluster: west}
  timeout: 10m
