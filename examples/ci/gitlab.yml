# Add to .gitlab-ci.yml, and set the variable WEAKSPOT_REPOSITORY to weakspot's git URL.
weakspot:
  stage: test
  image: rust:latest
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: 0 # --since needs the history
  script:
    - cargo install --locked --git "$WEAKSPOT_REPOSITORY" weakspot
    # The reports get every finding. Status 1 is findings; 2 is a failed scan.
    - weakspot scan --report gitlab=gl-sast-report.json --report html=weakspot.html || [ $? -eq 1 ]
    # A merge request fails on the flaws that it brings in.
    - if [ -n "$CI_MERGE_REQUEST_DIFF_BASE_SHA" ]; then weakspot scan --since "$CI_MERGE_REQUEST_DIFF_BASE_SHA"; fi
  artifacts:
    when: always
    paths: [weakspot.html]
    reports:
      sast: gl-sast-report.json
