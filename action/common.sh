# shellcheck shell=bash
# What the action's scripts share. Inputs reach them as variables, and are never read as shell code.
set -euo pipefail

export EXHIBIT_STORE="${EXHIBIT_STORE:-$RUNNER_TEMP/exhibit-store}"
export EXHIBIT_REMOTE="${REMOTE:-}"
# A pull request from a fork gets no secrets, so its evidence travels in packs.
if [[ $EXHIBIT_REMOTE == s3://* && -z ${AWS_ACCESS_KEY_ID:-}${AWS_WEB_IDENTITY_TOKEN_FILE:-}${EXHIBIT_INSTANCE_CREDENTIALS:-} ]]; then
  echo "There are no credentials for the remote, so packs are used."
  EXHIBIT_REMOTE=
fi

arguments=()

# Adds each line of $2 to `arguments`, after the prefix $1.
add_each() {
  local line
  while read -r line; do
    if [[ -n $line ]]; then arguments+=("$1$line"); fi
  done <<<"$2"
}

# Adds the flag for the keys in $APPROVERS, if it has any. They are given as text, since a file could be the pull request's.
add_approvers() {
  if [[ -n ${APPROVERS:-} ]]; then
    printf '%s\n' "$APPROVERS" >"$RUNNER_TEMP/exhibit-approvers.pem"
    arguments+=("--approvers=$RUNNER_TEMP/exhibit-approvers.pem")
  fi
}
