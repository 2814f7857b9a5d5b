#!/usr/bin/env bash
# Makes the cross-runs, and hands them on in packs. It runs the pull request's code, so it needs no credentials.
source "$(dirname "$0")/common.sh"

if ! reply=$(exhibit cross "$(base_commit)" --json); then
  echo "$reply"
  exit 1
fi
packs="$RUNNER_TEMP/exhibit-cross-packs"
for run in $(jq -r '.runs[].runId' <<<"$reply"); do
  exhibit pack "$run" "$packs/$run.tar.zst"
  printf 'run-id=%s\npack=%s\n' "$run" "$packs" >>"$GITHUB_OUTPUT"
done
