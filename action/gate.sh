#!/usr/bin/env bash
# Verifies the bundle, and fails the job unless it is of this commit and passes the gates.
source "$(dirname "$0")/common.sh"

if [[ -n ${PUBLIC_KEY:-} && ${IS_SIGNED:-} == false ]]; then
  echo "::warning::This job has no signing key, so the review is not signed. That is expected for a fork or for Dependabot."
elif [[ -n ${PUBLIC_KEY:-} ]]; then
  trusted_file "$PUBLIC_KEY" >"$RUNNER_TEMP/exhibit-key.pub"
  arguments+=("--key=$RUNNER_TEMP/exhibit-key.pub")
fi
add_each --require-check= "${REQUIRE_CHECKS:-}"
add_each --fail-on= "${FAIL_ON:-}"
add_approvers
exhibit verify "$BUNDLE" --expect-head "$GITHUB_SHA" --require-ready "${arguments[@]}"
