#!/usr/bin/env bash
# Posts the bundle's comment, or updates the one that an earlier run posted.
set -euo pipefail

issues="repos/$GITHUB_REPOSITORY/issues"
# Anybody can paste the marker, so only a bot's comment is taken for ours.
ours='.[] | select(.user.type == "Bot" and (.body | contains("<!-- exhibit:review -->"))) | .id'
earlier=$(gh api --paginate "$issues/$PULL_REQUEST/comments" --jq "$ours" | tail -n 1)
if [[ -n $earlier ]]; then
  gh api --silent --method PATCH "$issues/comments/$earlier" --field "body=@$BUNDLE/comment.md"
else
  gh api --silent --method POST "$issues/$PULL_REQUEST/comments" --field "body=@$BUNDLE/comment.md"
fi
