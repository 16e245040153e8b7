apiVersion: v2
name: muster
description: A batch scheduler for shared GPUs and CPUs
type: application
version: 0.1.0
appVersion: 0.1.0
