#!/usr/bin/env bash
# Compares the commit under test with its first parent, exports the bundle and writes the job summary.
source "$(dirname "$0")/common.sh"

# On a pull request the checkout is a merge, whose first parent is the branch that it goes into.
base=$(git cat-file commit "$GITHUB_SHA" | sed -n '/^$/q; s/^parent //p' | head -n 1)
packs="$RUNNER_TEMP/exhibit-packs"
mkdir -p "$packs"
if [[ -z $EXHIBIT_REMOTE ]]; then
  runs=$(gh api "repos/$GITHUB_REPOSITORY/actions/runs?head_sha=$base&event=push" --jq '.workflow_runs[].id')
  for run in $runs; do
    # Other workflows ran at that commit too, and have no packs. If none has, `compare` says so.
    gh run download "$run" --repo "$GITHUB_REPOSITORY" --pattern 'exhibit-pack-*' --dir "$packs/$run" || true
  done
fi
find "$packs" -name '*.tar.zst' -print0 | xargs -0 -r -n 1 exhibit unpack

bundle="$RUNNER_TEMP/exhibit-review"
add_each --media-url= "${MEDIA_URL:-}"
add_each --title= "${GITHUB_HEAD_REF:-}"
add_approvers
reply=$(exhibit compare "$base" "$GITHUB_SHA" --json --export "$bundle" "${arguments[@]}") || {
  echo "$reply"
  exit 1
}
if [[ -n $EXHIBIT_REMOTE ]]; then
  exhibit push "$(jq -r .id <<<"$reply")"
fi
cat "$bundle/comment.md" >>"$GITHUB_STEP_SUMMARY"
echo "bundle=$bundle" >>"$GITHUB_OUTPUT"
