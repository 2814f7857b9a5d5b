# Posts the review of a pull request from a fork, whose own job may not. See docs/ci.md.
name: forks
on:
  # It checks nothing out and runs nothing of the fork's. The bundle is only read, and its comment is labelled as unsigned.
  workflow_run: # zizmor: ignore[dangerous-triggers]
    workflows: [tests]
    types: [completed]

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    permissions:
      actions: read # The bundle.
      contents: write # The branch with the comment's images.
      pull-requests: write
    steps:
      - uses: OWNER/exhibit@0000000000000000000000000000000000000000 # the commit of a release
        with:
          mode: comment
