#!/bin/sh
# Installs whichever of Chromium, Redis, PostgreSQL, Compose and the manual's shell tools the tests do not find.
set -eu

has() {
  for program; do command -v "$program" >/dev/null && return; done
  return 1
}

missing=""
has "${CHROMIUM:-chromium}" chromium-browser google-chrome /Applications/Chromium.app/Contents/MacOS/Chromium || missing="$missing chromium"
has redis-server valkey-server || missing="$missing redis"
has initdb /usr/lib/postgresql/*/bin/initdb || missing="$missing postgresql"
has docker-compose || docker compose version >/dev/null 2>&1 || missing="$missing docker-compose"
for tool in curl jq openssl; do has $tool || missing="$missing $tool"; done
[ -n "$missing" ] || exit 0

echo "Installing:$missing"
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
if has apt-get; then
  $sudo apt-get update -qq
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
elif has dnf; then
  $sudo dnf install -y $(echo "$missing" | sed 's/postgresql/postgresql-server/')
elif has brew; then
  brew install $missing
else
  echo "No known package manager. Please install:$missing" >&2
  exit 1
fi
