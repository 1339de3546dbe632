apiVersion: v2
name: execbay
description: Durable Linux workspaces for AI agents, on your own Kubernetes cluster
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
