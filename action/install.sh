#!/usr/bin/env bash
# Builds `exhibit` from the action's own source, unless an earlier step put it on the PATH.
set -euo pipefail

if [[ $MODE != record && $MODE != review ]]; then
  echo "::error::The mode must be record or review."
  exit 2
fi
if ! command -v exhibit >/dev/null; then
  cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/exhibit"
  echo "$RUNNER_TEMP/exhibit/bin" >>"$GITHUB_PATH"
fi
