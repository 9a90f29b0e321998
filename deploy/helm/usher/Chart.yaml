apiVersion: v2
name: usher
description: A recommendation service that trains on a schedule and serves each new snapshot
type: application
version: 0.1.0
# Pod failure policies, and the labels that give a pod its Job's id and its index.
kubeVersion: ">=1.28.0-0"
