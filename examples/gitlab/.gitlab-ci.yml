# The image must have exhibit, Git and what your checks need. See docs/ci.md.
review:
  rules: [{ if: $CI_MERGE_REQUEST_IID }]
  variables: { GIT_DEPTH: "0" }
  script: exhibit review "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --export .review --fail-on new-failures
  artifacts: { when: always, paths: [.review] }
post:
  rules: [{ if: $CI_MERGE_REQUEST_IID, when: always }]
  needs: [review]
  environment: exhibit # EXHIBIT_FORGE_TOKEN is limited to this environment.
  script: exhibit post .review
  artifacts: { when: always, reports: { codequality: gl-code-quality-report.json } }
