# Records on the main branch, and reviews each pull request. See docs/ci.md.
name: tests
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  REMOTE: s3://evidence/shop

jobs:
  e2e:
    runs-on: ubuntu-latest
    environment: evidence
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: npm ci && npx playwright install --with-deps
      - id: tests
        # The review decides whether a failure stops the merge.
        continue-on-error: ${{ github.event_name == 'pull_request' }}
        run: npx playwright test --shard=${{ matrix.shard }}/4 --reporter=list,json
        env:
          PLAYWRIGHT_JSON_OUTPUT_FILE: test-results/results.json
      - if: always()
        uses: OWNER/exhibit@0000000000000000000000000000000000000000 # the commit of a release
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
    # This job runs none of the pull request's code, so it alone has the key and may write.
    if: ${{ !cancelled() && github.event_name == 'pull_request' }}
    needs: e2e
    runs-on: ubuntu-latest
    environment: review
    permissions:
      actions: read # The base's packs.
      contents: write # The branch with the comment's images.
      pull-requests: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # The base's source and keys, and the commits that history is read from.
          persist-credentials: false
      - uses: OWNER/exhibit@0000000000000000000000000000000000000000 # the commit of a release
        with:
          mode: review
          remote: ${{ env.REMOTE }}
          base-fallback: 5
          require-checks: e2e
          signing-key: ${{ secrets.EXHIBIT_SIGNING_KEY }}
          public-key: .github/exhibit.pub
          approvers-file: .github/approvers.pem
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.EVIDENCE_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.EVIDENCE_SECRET }}
