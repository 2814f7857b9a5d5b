#!/usr/bin/env bash
# Compares the commit under test with its first parent, exports the bundle and writes the job summary.
source "$(dirname "$0")/common.sh"

if [[ ! ${NAME:-} =~ ^[A-Za-z0-9._-]*$ || ! ${BASE_FALLBACK:=0} =~ ^[0-9]+$ ]]; then
  echo "::error::The name may have only letters, digits, dots, hyphens and underscores, and base-fallback only digits."
  exit 2
fi
base=$(base_commit)
packs="$RUNNER_TEMP/exhibit-packs"
mkdir -p "$packs"

# Downloads the packs that were made when the commit $1 was pushed, and fails if there are none.
download_packs() {
  local run runs has_any=false
  runs=$(gh api "repos/$GITHUB_REPOSITORY/actions/runs?head_sha=$1&event=push" --jq '.workflow_runs[].id') || exit
  for run in $runs; do
    # Other workflows ran at that commit too, and have no packs.
    if gh run download "$run" --repo "$GITHUB_REPOSITORY" --pattern 'exhibit-pack-*' --dir "$packs/$run"; then
      has_any=true
    fi
  done
  $has_any
}

if [[ -z $EXHIBIT_REMOTE ]]; then
  ancestors=$(git rev-list --first-parent --skip=1 --max-count="$BASE_FALLBACK" "$base" 2>/dev/null || true)
  # If none of them has packs, `compare` says so.
  for commit in "$base" $ancestors; do
    if download_packs "$commit"; then break; fi
  done
fi
find "$packs" -name '*.tar.zst' -print0 | xargs -0 -r -n 1 exhibit unpack

bundle="$RUNNER_TEMP/exhibit-review${NAME:+-$NAME}"
add_each --media-url= "${MEDIA_URL:-}"
add_each --title= "${GITHUB_HEAD_REF:-}"
add_approvers
reply=$(exhibit compare "$base" "$GITHUB_SHA" --json --export "$bundle" --single-file --base-fallback="$BASE_FALLBACK" "${arguments[@]}") || {
  echo "$reply"
  exit 1
}
review=$(jq -r .id <<<"$reply")
if [[ -n $EXHIBIT_REMOTE ]]; then
  exhibit push "$review"
fi

# A summary cannot load the bundle's images, so it has their descriptions.
sed -E 's/!\[([^]]*)\]\(media\/[^)]*\)/*\1*/g' "$bundle/comment.md" >>"$GITHUB_STEP_SUMMARY"
# An artifact that is not archived is named after its file, and no two of one workflow run may share a name.
page="$bundle-${review:0:8}.html"
cp "$bundle/report.html" "$page"
printf 'bundle=%s\npage=%s\n' "$bundle" "$page" >>"$GITHUB_OUTPUT"
