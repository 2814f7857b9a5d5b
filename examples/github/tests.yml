# Records on the main branch, and reviews each pull request. See docs/ci.md.
name: tests
on:
  push:
    branches: [main]
  pull_request:

env:
  REMOTE: s3://evidence/shop

jobs:
  e2e:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - run: npm ci && npx playwright install --with-deps
      - id: tests
        # The review decides whether a failure stops the merge.
        continue-on-error: ${{ github.event_name == 'pull_request' }}
        run: npx playwright test --shard=${{ matrix.shard }}/4 --reporter=list,json
        env:
          PLAYWRIGHT_JSON_OUTPUT_FILE: test-results/results.json
      - if: always()
        uses: ./.github/exhibit # or OWNER/exhibit@COMMIT
        with:
          mode: record
          remote: ${{ env.REMOTE }}
          check: e2e
          shard: ${{ matrix.shard }}/4
          paths: test-results
          outcome: ${{ steps.tests.outcome }}
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.EVIDENCE_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.EVIDENCE_SECRET }}

  review:
    if: ${{ !cancelled() && github.event_name == 'pull_request' }}
    needs: e2e
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # The base's source, for snapshots, moved tests, coverage and exhibit.toml.
      - uses: ./.github/exhibit
        with:
          mode: review
          remote: ${{ env.REMOTE }}
          require-checks: e2e
          signing-key: ${{ secrets.EXHIBIT_SIGNING_KEY }}
          public-key: .github/exhibit.pub
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.EVIDENCE_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.EVIDENCE_SECRET }}
