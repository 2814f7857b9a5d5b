#!/usr/bin/env bash
# Puts the release that the action is on the PATH. If it is none, this asks the later steps for a build.
set -euo pipefail

case $MODE in
  install | record | cross | review | comment) ;;
  *)
    echo "::error::The mode must be install, record, cross, review or comment."
    exit 2
    ;;
esac
if command -v exhibit >/dev/null; then
  exit 0
fi

source_folder=$(cd "$(dirname "$0")/.." && pwd)
root="$RUNNER_TEMP/exhibit"
mkdir -p "$root/bin"
echo "$root/bin" >>"$GITHUB_PATH"
cd "$root"

case "$RUNNER_OS $RUNNER_ARCH" in
  "Linux X64") target=x86_64-unknown-linux-gnu ;;
  "Linux ARM64") target=aarch64-unknown-linux-gnu ;;
  "macOS ARM64") target=aarch64-apple-darwin ;;
  "Windows X64") target=x86_64-pc-windows-msvc ;;
  *) target=none ;;
esac
tag="v$(sed -n 's/^version = "\(.*\)"$/\1/p' "$source_folder/Cargo.toml" | head -n 1)"
home="$GITHUB_SERVER_URL/${ACTION_REPOSITORY:-}"
archive="exhibit-$target.tar.gz"

# A binary stands for the action's source only if the action is used at the release's tag, or at that tag's commit.
is_release() {
  [[ -n ${ACTION_REPOSITORY:-} && -n ${ACTION_REF:-} ]] || return 1
  [[ $ACTION_REF == "$tag" ]] && return 0
  GIT_TERMINAL_PROMPT=0 git ls-remote "$home" "refs/tags/$tag" "refs/tags/$tag^{}" | cut -f 1 | grep -xF -- "$ACTION_REF" >/dev/null
}

download() {
  curl --fail --silent --location --retry 3 --output "$1" "$home/releases/download/$tag/$1"
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

if is_release && download "$archive"; then
  expected=${CHECKSUM:-}
  if [[ -z $expected ]] && download SHA256SUMS; then
    expected=$(awk -v name="$archive" '$2 == name { print $1 }' SHA256SUMS)
  fi
  if [[ $(sha256 <"$archive") != "$expected" ]]; then
    echo "::error::$archive does not have the checksum that it should."
    exit 1
  fi
  tar -xzf "$archive" --strip-components 1
  exit 0
fi
if [[ -n ${CHECKSUM:-} ]]; then
  echo "::error::A checksum was given, and there is no release binary for this commit and this runner."
  exit 1
fi

cd "$source_folder"
sources=$(find Cargo.* docs src ./*/src ./*/Cargo.toml -type f -print0 | LC_ALL=C sort -z | xargs -0 cat | sha256)
echo "build-key=exhibit-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$sources" >>"$GITHUB_OUTPUT"
