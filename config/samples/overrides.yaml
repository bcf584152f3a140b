# One of each kind of override.
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: api
spec:
  replicas: 3
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
      - name: api
        image: nginx:1.29
        env:
        - {name: REGION, value: default}
        resources:
          requests: {cpu: 100m}
  overrides:
  - clusters: [east]
    merge:
      spec:
        template:
          spec:
            containers:
            - name: api
              env:
              - {name: REGION, value: east}
  - clusters: [west]
    patch:
    - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 200m}
  - clusters: [north]
    imageRegistry: mirror.example.com
