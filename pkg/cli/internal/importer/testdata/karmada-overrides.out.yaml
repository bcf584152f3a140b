# in: document 6: OverridePolicy shop/settings: spec.overrideRules[0].overriders.fieldOverrider[0]: became a fixed value for /data/app.yaml of ConfigMap settings; when that field changes, change the override too
# in: document 5: OverridePolicy shop/web: spec.overrideRules[0].overriders.imageOverrider[0]: became a fixed value for /spec/template/spec/containers/0/image of Deployment web; when that field changes, change the override too
# in: document 5: OverridePolicy shop/web: spec.overrideRules[0].overriders.labelsOverrider[1]: left out, because Deployment web has no "absent" to remove
# in: document 5: OverridePolicy shop/web: spec.overrideRules[1].overriders.commandOverrider[0]: sets the whole of /spec/template/spec/containers/0/command, which Deployment web does not have; if it gets one, change the override too
# in: document 5: OverridePolicy shop/web: spec.overrideRules[1].overriders.argsOverrider[0]: became a fixed value for /spec/template/spec/containers/0/args of Deployment web; when that field changes, change the override too
# in: document 3: PropagationPolicy shop/web: spec.placement: the members' own replica counts became weights, and spec.replicas is their sum, 7
# in: document 3: PropagationPolicy shop/web: spec.placement: failover is now on: the replicas of a member that is unreachable for 30s, or that is full, go to the others; spec.placement.failover: Manual and maxReplicas prevent that
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: shop
data:
  app.yaml: 'db: {host: a, port: 1}'
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: web
  namespace: shop
spec:
  replicas: 7
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: app
        args:
        - --a
        - --b
        envFrom:
        - configMapRef:
            name: settings
        image: example.com/web:1
  overrides:
  - clusters:
    - east
    imageRegistry: mirror.example.com
  - clusters:
    - east
    patch:
    - op: replace
      path: /spec/template/spec/containers/0/image
      value: mirror.example.com/web:1-slim
    - op: add
      path: /metadata/labels/a
      value: b
    - op: add
      path: /metadata/labels/example.com~1team
      value: x
    - op: replace
      path: /metadata/labels/a
      value: c
  - clusters:
    - west
    patch:
    - op: replace
      path: /spec/template/spec/containers/0/image
      value: example.com/web:1-slim
    - op: add
      path: /metadata/labels/a
      value: b
    - op: add
      path: /metadata/labels/example.com~1team
      value: x
    - op: replace
      path: /metadata/labels/a
      value: c
  - clusters:
    - west
    patch:
    - op: add
      path: /spec/template/spec/containers/0/command
      value:
      - serve
    - op: replace
      path: /spec/template/spec/containers/0/args
      value:
      - --b
    - op: add
      path: /spec/template/spec/containers/0/args/-
      value: --c
  - clusterSelector:
      matchLabels:
        env: prod
    target:
      kind: ConfigMap
      name: settings
    patch:
    - op: replace
      path: /data/app.yaml
      value: |
        db:
          host: b
          port: 1
  placement:
    clusters:
    - name: east
      weight: 2
    - name: west
      weight: 5
