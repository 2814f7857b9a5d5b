#!/usr/bin/env bash
# Posts the bundle's comment. A fork's job may not, and only prints the annotations.
source "$(dirname "$0")/common.sh"

add_each --name= "${NAME:-}"
add_each --page-url= "${PAGE_URL:-}"
if [[ $MODE == comment ]]; then arguments+=(--untrusted); fi
if [[ $MAY_COMMENT != true ]]; then arguments+=(--dry-run); fi
if [[ -n ${PAGE_URL:-} ]]; then
  printf '\n[Open the review](%s)\n' "$PAGE_URL" >>"$GITHUB_STEP_SUMMARY"
fi

reply=$(exhibit post "$BUNDLE" --json "${arguments[@]}") || true
case $(jq -r '.code // .state' <<<"$reply") in
  created | updated)
    echo "url=$(jq -r .url <<<"$reply")" >>"$GITHUB_OUTPUT"
    jq -r '.warnings[] | "::warning::" + gsub("[\r\n]"; " ")' <<<"$reply"
    ;;
  dry_run) ;;
  stale_review) echo "::notice::The pull request has moved on, so this review is not posted." ;;
  *)
    # The message may quote a stranger's bundle, so it stays within one command.
    jq -r '"::error::" + (.message | gsub("[\r\n]"; " "))' <<<"$reply"
    exit 1
    ;;
esac
