# shellcheck shell=bash
# Installs the programs that the interop tests and the linters need, and puts them on the PATH.
# Source it from the repository's root. It needs Debian or Ubuntu, Rust, Node, Python and micromamba.

tools="$PWD/target/tools"
lacking=()
for pair in b3sum bats checkstyle chromium ctest:cmake curl firefox-esr g++ git-lfs gotestsum hyperfine javac:default-jdk-headless \
  jq man:man-db openssl patch rspec:ruby-rspec shellcheck strace zstd; do
  command -v "${pair%:*}" >/dev/null || lacking+=("${pair#*:}")
done
[[ -f /usr/include/benchmark/benchmark.h ]] || lacking+=(libbenchmark-dev)
[[ -f /usr/share/java/org.jacoco.core.jar ]] || lacking+=(libjacoco-java)
if ((${#lacking[@]})); then
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${lacking[@]}" fonts-dejavu-core
fi
if [[ ! -x $tools/conda/bin/gitea ]]; then
  micromamba create -q -y -p "$tools/conda" -c conda-forge seaweedfs cosign actionlint gh cargo-deny go caddy gitea zizmor act
fi
if [[ ! -x $tools/python/bin/mypy ]]; then
  python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install -q -r tests/interop/requirements.txt
fi
if [[ ! -x $tools/bin/poetry ]]; then
  # These have an environment of their own, so that the tests' Python has none of their packages.
  python3 -m venv "$tools/managers"
  "$tools/managers/bin/pip" install -q poetry==2.5.3 uv==0.13.15
  mkdir -p "$tools/bin"
  ln -sf "$tools"/managers/bin/{uv,poetry} "$PWD/tests/interop/node_modules/.bin/pnpm" "$tools/bin"
fi
command -v cargo-nextest >/dev/null || cargo install --locked --root "$tools/conda" cargo-nextest
[[ -d tests/interop/node_modules ]] || npm ci --prefix tests/interop --no-audit --no-fund
# This build of Go looks for a C compiler of its own, and no test needs one.
export CGO_ENABLED=0
export PATH="$tools/python/bin:$tools/bin:$PATH:$tools/conda/bin"
