#!/bin/sh
# Installs the pinned torch, as a CPU build where there is one: sh install_torch.sh PYTHON CONSTRAINTS
# On Linux the default build brings gigabytes of CUDA, which fromnode never uses.
set -eu
pin=$(grep '^torch==' "$2")
if [ "$(uname -s)" = Linux ]; then
  "$1" -m pip install --quiet --no-compile "$pin+cpu" 2>/dev/null && exit
  "$1" -m pip install --quiet --no-compile --retries 1 --index-url https://download.pytorch.org/whl/cpu "$pin" && exit
  echo "No CPU build of $pin could be had; installing the default one." >&2
fi
"$1" -m pip install --quiet --no-compile "$pin"
