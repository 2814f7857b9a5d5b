#!/usr/bin/env bash
# Builds `exhibit` from the action's own source.
set -euo pipefail

source_folder=$(cd "$(dirname "$0")/.." && pwd)
# Rustup and Cargo obey the files of the working directory and those above it, which must not be the user's.
copy=$(mktemp -d "$RUNNER_TEMP/exhibit-source.XXXXXX")
tar -C "$source_folder" --exclude .git --exclude ./target --exclude node_modules -cf - . | tar -C "$copy" -xf -
cd "$copy"

if command -v rustup >/dev/null; then
  RUSTUP_TOOLCHAIN=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
  export RUSTUP_TOOLCHAIN
  rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update
fi
cargo install --locked --path . --root "$RUNNER_TEMP/exhibit" --no-track
