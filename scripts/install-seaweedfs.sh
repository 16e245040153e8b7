#!/usr/bin/env bash
# Installs SeaweedFS, the S3 server of test/files/s3.test.ts. MUSTER_SEAWEEDFS chooses the folder.
exec "$(dirname "$0")/conda-env.sh" seaweedfs seaweedfs=4
