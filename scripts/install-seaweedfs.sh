#!/usr/bin/env bash
# Installs SeaweedFS from conda-forge, outside the repository, as the S3 server of test/files/s3.test.ts.
# Running it again costs nothing. MUSTER_SEAWEEDFS chooses the folder.
set -euo pipefail

package=seaweedfs=4

# Keep in step with test/harness/s3.ts.
if ((EUID == 0)); then cache=/var/cache; else cache=${XDG_CACHE_HOME:-$HOME/.cache}; fi
folder=${MUSTER_SEAWEEDFS:-$cache/muster-seaweedfs}

[[ -f $folder/installed && $(<"$folder/installed") == "$package" ]] && exit
echo "install-seaweedfs: installing $package in $folder" >&2
rm -rf "$folder/env" "$folder/installed"
micromamba create --yes --quiet --root-prefix "$folder/mamba" --prefix "$folder/env" \
  --override-channels --channel conda-forge "$package" >&2
rm -rf "$folder/mamba"
echo "$package" >"$folder/installed"
