apiVersion: v2
name: oncrd
description: Runs Kubernetes controllers that start and stop with their CRDs
type: application
version: 0.4.0
appVersion: 0.4.0
