# This folder is the chart, so that its templates can read the manifests that the other ways to install use.
apiVersion: v2
name: shoal
description: Keeps a workload's replicas running across a fleet of Kubernetes clusters
type: application
version: 0.1.0
kubeVersion: ">= 1.30.0-0"
