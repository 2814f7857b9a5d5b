# shellcheck shell=bash
# What the action's scripts share. Inputs reach them as variables, and are never read as shell code.
set -euo pipefail

export EXHIBIT_STORE="${EXHIBIT_STORE:-$RUNNER_TEMP/exhibit-store}"
export EXHIBIT_REMOTE="${REMOTE:-${EXHIBIT_REMOTE:-}}"
if [[ -n ${REGION:-} ]]; then
  export AWS_REGION="$REGION"
fi

has_credentials() {
  case $EXHIBIT_REMOTE in
    s3://*)
      [[ -n ${AWS_ACCESS_KEY_ID:-}${AWS_WEB_IDENTITY_TOKEN_FILE:-}${EXHIBIT_INSTANCE_CREDENTIALS:-} ]] ||
        [[ -n ${AWS_CONTAINER_CREDENTIALS_RELATIVE_URI:-}${AWS_CONTAINER_CREDENTIALS_FULL_URI:-} ]]
      ;;
    http://* | https://*) [[ -n ${EXHIBIT_TOKEN:-}${EXHIBIT_TOKEN_FILE:-} ]] ;;
  esac
}

# A pull request from a fork gets no secrets, so its evidence travels in packs.
if ! has_credentials; then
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

# On a pull request the checkout is a merge, whose first parent is the branch that it goes into.
base_commit() {
  git cat-file commit "$GITHUB_SHA" | sed -n '/^$/q; s/^parent //p' | head -n 1
}

# Prints the file $1. One in the repository is read from the base, since the pull request could have changed it.
trusted_file() {
  if [[ $1 == /* || $1 == ../* ]]; then
    cat "$1"
  elif ! git cat-file blob "$(base_commit):${1#./}"; then
    echo "::error::The base lacks the file of keys. Merge it first, and check out with a fetch-depth of 2 or more." >&2
    return 1
  fi
}

# Adds the flag for the keys in $APPROVERS and $APPROVERS_FILE, if either is given.
add_approvers() {
  local keys="$RUNNER_TEMP/exhibit-approvers.pem"
  if [[ -n ${APPROVERS:-}${APPROVERS_FILE:-} ]]; then
    printf '%s\n' "${APPROVERS:-}" >"$keys"
    if [[ -n ${APPROVERS_FILE:-} ]]; then trusted_file "$APPROVERS_FILE" >>"$keys"; fi
    arguments+=("--approvers=$keys")
  fi
}
