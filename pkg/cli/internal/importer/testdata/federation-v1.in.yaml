apiVersion: extensions/v1beta1
kind: Deployment
metadata:
  name: web
  namespace: shop
  finalizers: [federation.kubernetes.io/delete-from-underlying-clusters]
  annotations:
    federation.kubernetes.io/deployment-preferences: '{"Rebalance":true,"Clusters":{"east":{"MinReplicas":0,"MaxReplicas":null,"Weight":2},"*":{"weight":1}}}'
    federation.alpha.kubernetes.io/cluster-selector: '[{"key":"env","operator":"==","values":["prod"]}]'
spec:
  replicas: 9
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: "example.com/web:1"}]}
---
apiVersion: extensions/v1beta1
kind: ReplicaSet
metadata:
  name: even
  namespace: shop
  finalizers: [federation.kubernetes.io/delete-from-underlying-clusters]
  annotations:
    federation.kubernetes.io/replica-set-preferences: '{"clusters":'
    federation.kubernetes.io/deployment-preferences: '{}'
    federation.alpha.kubernetes.io/cluster-selector: '[{"key":"version","operator":">","values":["14"]}]'
spec:
  replicas: 6
  template:
    metadata: {labels: {app: even}}
    spec: {containers: [{name: app, image: "example.com/even:1"}]}
---
apiVersion: extensions/v1beta1
kind: ReplicaSet
metadata:
  name: none
  namespace: shop
  finalizers: [federation.kubernetes.io/delete-from-underlying-clusters]
  annotations:
    federation.kubernetes.io/replica-set-preferences: '{"rebalance":true,"cluster":{}}'
spec:
  replicas: 6
  template:
    metadata: {labels: {app: none}}
    spec: {containers: [{name: app, image: "example.com/none:1"}]}
