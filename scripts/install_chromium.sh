#!/bin/sh
# Makes sure that the tests have a Chromium: sh install_chromium.sh PYTHON
set -eu
[ -z "${CHROMIUM:-}" ] || exit 0
command -v chromium-headless-shell >/dev/null && exit
if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
  apt-get update -qq && apt-get install -y -qq chromium-headless-shell >/dev/null && exit
fi
for name in chromium chromium-browser google-chrome; do
  command -v "$name" >/dev/null && exit
done
"$1" -m playwright install chromium
