#!/usr/bin/env bash
# Verifies the bundle, and fails the job unless it is of this commit and passes the gates.
source "$(dirname "$0")/common.sh"

add_each --key= "${PUBLIC_KEY:-}"
add_each --require-check= "${REQUIRE_CHECKS:-}"
add_each --fail-on= "${FAIL_ON:-}"
add_approvers
exhibit verify "$BUNDLE" --expect-head "$GITHUB_SHA" --require-ready "${arguments[@]}"
