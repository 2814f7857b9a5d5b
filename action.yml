name: exhibit
description: Records test evidence, and reviews what a pull request changed in behaviour

inputs:
  mode:
    description: "`record` keeps a run; `review` compares, exports, comments and gates"
    required: true
  remote:
    description: s3://bucket/prefix, with credentials in the AWS_* variables. Without either, packs carry the evidence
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
  require-checks:
    description: "review: the checks that the head must have complete evidence of, one a line"
  fail-on:
    description: "review: the gates, one a line"
    default: new-failures
  approvers:
    description: "review: the PEM text of the public keys whose approvals count. Without it, anyone's do"
  signing-key:
    description: "review: the PEM text of the private key"
  public-key:
    description: "review: the path of the public key to verify the signature with"
  media-url:
    description: "review: where you will serve the bundle from, for the comment's images"
  token:
    description: "review: a token that may read this repository's artifacts and write its comments"
    default: ${{ github.token }}

outputs:
  run-id:
    description: "record: the run's id"
    value: ${{ steps.record.outputs.run-id }}
  bundle:
    description: "review: the bundle's directory"
    value: ${{ steps.review.outputs.bundle }}

runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
      env:
        MODE: ${{ inputs.mode }}

    - id: record
      if: inputs.mode == 'record'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/record.sh"'
      env:
        REMOTE: ${{ inputs.remote }}
        CHECK: ${{ inputs.check }}
        PATHS: ${{ inputs.paths }}
        SHARD: ${{ inputs.shard }}
        OUTCOME: ${{ inputs.outcome }}
        REDACT_ENV: ${{ inputs.redact-env }}
        PACKS: ${{ inputs.packs }}
    - if: steps.record.outputs.pack != ''
      uses: actions/upload-artifact@v4
      with:
        name: exhibit-pack-${{ steps.record.outputs.run-id }}
        path: ${{ steps.record.outputs.pack }}
        compression-level: 0

    - if: inputs.mode == 'review'
      uses: actions/download-artifact@v4
      with:
        pattern: exhibit-pack-*
        path: ${{ runner.temp }}/exhibit-packs
    - id: review
      if: inputs.mode == 'review'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/review.sh"'
      env:
        REMOTE: ${{ inputs.remote }}
        MEDIA_URL: ${{ inputs.media-url }}
        APPROVERS: ${{ inputs.approvers }}
        EXHIBIT_SIGNING_KEY: ${{ inputs.signing-key }}
        GH_TOKEN: ${{ inputs.token }}
    - if: inputs.mode == 'review'
      uses: actions/upload-artifact@v4
      with:
        name: exhibit-review
        path: ${{ steps.review.outputs.bundle }}
        overwrite: true
    - if: inputs.mode == 'review' && github.event.pull_request.head.repo.full_name == github.repository
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/comment.sh"'
      env:
        BUNDLE: ${{ steps.review.outputs.bundle }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        GH_TOKEN: ${{ inputs.token }}
    - if: inputs.mode == 'review'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/gate.sh"'
      env:
        BUNDLE: ${{ steps.review.outputs.bundle }}
        PUBLIC_KEY: ${{ inputs.signing-key != '' && inputs.public-key || '' }}
        REQUIRE_CHECKS: ${{ inputs.require-checks }}
        FAIL_ON: ${{ inputs.fail-on }}
        APPROVERS: ${{ inputs.approvers }}
