name: release
on:
  push:
    tags: ["v*"]

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      NAME: exhibit-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && cargo +stable install --locked --path . --root "$NAME" --no-track
      - name: Run the main job
        run: |
          "$NAME/bin/exhibit" compare examples/shop/base examples/shop/head --export review
          "$NAME/bin/exhibit" verify review
      - name: Add the manual pages and completions
        run: |
          "$NAME/bin/exhibit" man "$NAME/man"
          mkdir "$NAME/completions"
          for shell in bash fish powershell zsh; do
            "$NAME/bin/exhibit" completions "$shell" >"$NAME/completions/exhibit.$shell"
          done
          cp README.md LICENSE-* "$NAME"
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: ${{ env.NAME }}.tar.gz

  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes -- *.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
