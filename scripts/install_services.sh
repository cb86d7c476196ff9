#!/bin/sh
# Gets Redis, nginx and SeaweedFS for the tests of the team form, where that is possible: sh install_services.sh DIR
# Those tests are skipped if a program is missing, except in CI, where they fail.
set -eu
PATH="$PATH:/usr/sbin:$1/bin"
if ! { command -v redis-server && command -v nginx; } >/dev/null && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get update -qq
  apt-get install -y -qq redis-server nginx-light >/dev/null
fi
if ! command -v weed >/dev/null && command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$(pwd)/$1" --channel conda-forge seaweedfs
fi
