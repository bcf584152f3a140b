apiVersion: apps/v1
kind: Deployment
metadata:
  name: store
spec:
  replicas: {{ .Values.replicas.store }}
  selector:
    matchLabels: {app: store}
  template:
    metadata:
      labels: {app: store}
    spec:
      serviceAccountName: store
      containers:
      - name: store
        image: {{ .Values.image | quote }}
        args: ["-config-map=stock"]
        resources:
          requests: {cpu: 50m, memory: 32Mi}
        readinessProbe:
          httpGet: {path: /ready, port: 8080}
          periodSeconds: 2
          timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: store
spec:
  selector: {app: store}
  ports:
  - port: 8080
