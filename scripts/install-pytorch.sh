#!/usr/bin/env bash
# Installs PyTorch for CPUs, Lightning and Accelerate, for the tests in test/training. MUSTER_PYTORCH chooses the folder.
exec "$(dirname "$0")/conda-env.sh" pytorch pytorch-cpu lightning accelerate
