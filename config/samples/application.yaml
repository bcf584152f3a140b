# Two workloads that call each other by Service name, and so must run in the same member.
apiVersion: shoal.dev/v1
kind: FleetApplication
metadata:
  name: shop
spec:
  colocate: {clusters: 1}
  placement:
    clusters:
    - {name: east}
    - {name: west, tier: 1}
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: front
  labels: {shoal.dev/application: shop}
spec:
  replicas: 2
  selector:
    matchLabels: {app: front}
  template:
    metadata:
      labels: {app: front}
    spec:
      containers:
      - name: front
        image: nginx:1.27
        env:
        - {name: CART_URL, value: "http://cart"}
---
apiVersion: shoal.dev/v1
kind: FleetDeployment
metadata:
  name: cart
  labels: {shoal.dev/application: shop}
spec:
  selector:
    matchLabels: {app: cart}
  template:
    metadata:
      labels: {app: cart}
    spec:
      containers:
      - {name: cart, image: "nginx:1.27"}
---
apiVersion: v1
kind: Service
metadata:
  name: cart
  labels: {shoal.dev/application: shop}
spec:
  selector: {app: cart}
  ports:
  - {port: 80}
