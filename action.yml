name: exhibit
description: Records test evidence, and reviews what a pull request changed in behaviour

inputs:
  mode:
    description: >-
      `install` only puts exhibit on the PATH; `record` keeps a run; `cross` makes the cross-runs;
      `review` compares, exports, comments and gates; `comment` posts a fork's review from a `workflow_run`
    default: install
  checksum:
    description: The SHA-256 that the release's archive must have. By default, the one that the release lists
  remote:
    description: >-
      s3://bucket/prefix, with credentials in the AWS_* variables, or a team server, with EXHIBIT_TOKEN.
      Without either, packs carry the evidence
  aws-region:
    description: The bucket's region, if AWS_REGION is not set
  check:
    description: "record: the check's name"
    default: tests
  paths:
    description: "record: the files and directories to keep, one a line"
  shard:
    description: "record: which part of the check this is, such as 2/4"
  outcome:
    description: "record: the outcome of the step that ran the tests"
  redact-env:
    description: "record: the variables whose values are secret, one a line"
  packs:
    description: "record: whether to upload a pack even when there is a remote, which pull requests from forks need"
    default: "true"
  name:
    description: "review, comment: tells this job's comment and artifacts from those of other review jobs"
  base-fallback:
    description: "review: how many ancestors of the base may stand in for it, if it has no runs"
    default: "0"
  require-checks:
    description: "review: the checks that the head must have complete evidence of, one a line"
  fail-on:
    description: >-
      review: the gates, one a line: new-failures, failures, lost-tests, rewritten-tests, regressions,
      new-lints, unapproved, changes or gaps
    default: new-failures
  approvers:
    description: "review: the PEM text of the public keys whose approvals count. Without any, anyone's do"
  approvers-file:
    description: "review: the same, as the path of a file. It is read from the base"
  signing-key:
    description: "review: the PEM text of the private key"
  public-key:
    description: "review: the path of the public key to verify the signature with. It is read from the base"
  media-url:
    description: "review: where the bundle is served from. Images that do not load from there are uploaded"
  token:
    description: "review, comment: a token that may read this repository's artifacts, and write its comments and branches"
    default: ${{ github.token }}

outputs:
  run-id:
    description: "record: the run's id"
    value: ${{ steps.record.outputs.run-id }}
  bundle:
    description: "review: the bundle's directory"
    value: ${{ steps.review.outputs.bundle }}
  url:
    description: "review, comment: the comment's address"
    value: ${{ steps.post.outputs.url }}

runs:
  using: composite
  steps:
    - id: install
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
      env:
        MODE: ${{ inputs.mode }}
        CHECKSUM: ${{ inputs.checksum }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
    # A pull request's code can write to the cache, so a job that signs takes nothing from it.
    - id: cache
      if: steps.install.outputs.build-key != '' && inputs.signing-key == ''
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.install.outputs.build-key }}
        path: ${{ runner.temp }}/exhibit/bin
    - if: steps.install.outputs.build-key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/build.sh"'
    - if: steps.install.outputs.build-key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        key: ${{ steps.install.outputs.build-key }}
        path: ${{ runner.temp }}/exhibit/bin

    - id: record
      if: inputs.mode == 'record' || inputs.mode == 'cross'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/$MODE.sh"'
      env:
        MODE: ${{ inputs.mode }}
        REMOTE: ${{ inputs.remote }}
        REGION: ${{ inputs.aws-region }}
        CHECK: ${{ inputs.check }}
        PATHS: ${{ inputs.paths }}
        SHARD: ${{ inputs.shard }}
        OUTCOME: ${{ inputs.outcome }}
        REDACT_ENV: ${{ inputs.redact-env }}
        PACKS: ${{ inputs.packs }}
    - if: steps.record.outputs.pack != ''
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: exhibit-pack-${{ steps.record.outputs.run-id }}
        path: ${{ steps.record.outputs.pack }}
        compression-level: 0

    - if: inputs.mode == 'review'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: exhibit-pack-*
        path: ${{ runner.temp }}/exhibit-packs
    - id: review
      if: inputs.mode == 'review'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/review.sh"'
      env:
        NAME: ${{ inputs.name }}
        REMOTE: ${{ inputs.remote }}
        REGION: ${{ inputs.aws-region }}
        BASE_FALLBACK: ${{ inputs.base-fallback }}
        MEDIA_URL: ${{ inputs.media-url }}
        APPROVERS: ${{ inputs.approvers }}
        APPROVERS_FILE: ${{ inputs.approvers-file }}
        EXHIBIT_SIGNING_KEY: ${{ inputs.signing-key }}
        GH_TOKEN: ${{ inputs.token }}
    - if: inputs.mode == 'review'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: exhibit-review${{ inputs.name != '' && '-' || '' }}${{ inputs.name }}
        path: ${{ steps.review.outputs.bundle }}
        overwrite: true
    - id: page
      if: inputs.mode == 'review'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        path: ${{ steps.review.outputs.page }}
        archive: false

    - if: inputs.mode == 'comment'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: exhibit-review${{ inputs.name != '' && '-' || '' }}${{ inputs.name }}
        path: ${{ runner.temp }}/exhibit-review
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ inputs.token }}
    - id: post
      if: inputs.mode == 'review' || inputs.mode == 'comment'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/post.sh"'
      env:
        MODE: ${{ inputs.mode }}
        NAME: ${{ inputs.name }}
        BUNDLE: ${{ steps.review.outputs.bundle || format('{0}/exhibit-review', runner.temp) }}
        PAGE_URL: ${{ steps.page.outputs.artifact-url || github.event.workflow_run.html_url }}
        MAY_COMMENT: ${{ inputs.mode == 'comment' || github.event.pull_request.head.repo.full_name == github.repository }}
        EXHIBIT_FORGE_TOKEN: ${{ inputs.token }}
    - if: inputs.mode == 'review' && !cancelled() && steps.review.outcome == 'success'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/gate.sh"'
      env:
        BUNDLE: ${{ steps.review.outputs.bundle }}
        PUBLIC_KEY: ${{ inputs.public-key }}
        IS_SIGNED: ${{ inputs.signing-key != '' }}
        REQUIRE_CHECKS: ${{ inputs.require-checks }}
        FAIL_ON: ${{ inputs.fail-on }}
        APPROVERS: ${{ inputs.approvers }}
        APPROVERS_FILE: ${{ inputs.approvers-file }}
