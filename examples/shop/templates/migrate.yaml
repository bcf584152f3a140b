# This stands for a database migration. Helm waits for it before it installs or upgrades the rest.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: migrate
        image: {{ .Values.image | quote }}
        args: ["-migrate"]
        resources:
          requests: {cpu: 50m, memory: 32Mi}
