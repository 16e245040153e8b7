#!/usr/bin/env bash
# Installs PyTorch for CPUs, Lightning and Accelerate from conda-forge, outside the repository, for the tests in
# test/training. Running it again costs nothing. MUSTER_PYTORCH chooses the folder.
set -euo pipefail

packages=(pytorch-cpu lightning accelerate)

# Keep in step with test/harness/pytorch.ts.
if ((EUID == 0)); then cache=/var/cache; else cache=${XDG_CACHE_HOME:-$HOME/.cache}; fi
folder=${MUSTER_PYTORCH:-$cache/muster-pytorch}

[[ -f $folder/installed && $(<"$folder/installed") == "${packages[*]}" ]] && exit
echo "install-pytorch: installing ${packages[*]} in $folder" >&2
rm -rf "$folder/env" "$folder/installed"
micromamba create --yes --quiet --root-prefix "$folder/mamba" --prefix "$folder/env" \
  --override-channels --channel conda-forge "${packages[@]}" >&2
rm -rf "$folder/mamba"
echo "${packages[*]}" >"$folder/installed"
