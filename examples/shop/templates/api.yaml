apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: {{ .Values.replicas.api }}
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
      - name: api
        image: {{ .Values.image | quote }}
        args: ["-call=http://store.{{ .Release.Namespace }}.svc.cluster.local:8080"]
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
  name: api
spec:
  selector: {app: api}
  ports:
  - port: 8080
