name: review
on: pull_request
jobs:
  review:
    runs-on: ubuntu-latest
    permissions: { contents: write, pull-requests: write }
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: { fetch-depth: 0, persist-credentials: false }
      - uses: OWNER/exhibit@0000000000000000000000000000000000000000 # the commit of a release
      - run: exhibit review --export "$RUNNER_TEMP/review" --fail-on new-failures
      - if: ${{ !cancelled() }}
        run: exhibit post "$RUNNER_TEMP/review"
        env: { EXHIBIT_FORGE_TOKEN: "${{ github.token }}" }
