#!/usr/bin/env bash
# Records a run, and hands it on through the remote, a pack, or both.
source "$(dirname "$0")/common.sh"

add_each --shard= "${SHARD:-}"
add_each --redact-env= "${REDACT_ENV:-}"
case ${OUTCOME:-} in
  failure) arguments+=(--status=failed) ;;
  cancelled | skipped) arguments+=("--status=$OUTCOME") ;;
esac
arguments+=(--)
add_each "" "$PATHS"

# Tests leave files behind that would make the checkout look dirty, so the commit is declared.
if ! reply=$(exhibit record --json --check="$CHECK" --commit="$GITHUB_SHA" --root=. "${arguments[@]}"); then
  echo "$reply"
  exit 1
fi
run=$(jq -r .runId <<<"$reply")
exhibit show "$run"
echo "run-id=$run" >>"$GITHUB_OUTPUT"

if [[ -n $EXHIBIT_REMOTE ]]; then
  exhibit push "$run"
fi
if [[ -z $EXHIBIT_REMOTE || ${PACKS:-} == true ]]; then
  exhibit pack "$run" "$RUNNER_TEMP/exhibit-packs/$run.tar.zst"
  echo "pack=$RUNNER_TEMP/exhibit-packs/$run.tar.zst" >>"$GITHUB_OUTPUT"
fi
