# Copy into .gitlab-ci.yml. It expects perfward in the job's image, and the tests in perfward.ini; for a
# driver, build first and add "-- meson test -C build" to the last line.
#
# The default branch and protected branches push their runs, and merge requests only read. To let them push, set
# PERFWARD_REMOTE, as a protected and masked CI/CD variable, to the repository's address with a token that has
# write_repository. Or leave it unset, and turn on "Allow Git push requests to the repository" under
# Settings > CI/CD > Job token permissions; every job of the project can then push as the user who started it.
performance:
  parallel: 4
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
    - if: $CI_COMMIT_BRANCH && $CI_COMMIT_REF_PROTECTED == "true"
  variables:
    PERFWARD_ENV: gitlab
    GIT_STRATEGY: clone # the store is in .git, so a clone that is reused would keep another job's runs
  script:
    - |
      if [ -z "$CI_MERGE_REQUEST_IID" ]; then
        set -- --must-push
      elif [ "$CI_PROJECT_ID" != "$CI_MERGE_REQUEST_PROJECT_ID" ]; then
        # The pipeline runs in a fork, and the notes are upstream.
        upstream=$CI_MERGE_REQUEST_PROJECT_URL.git
        set -- --remote "$upstream"

        # If that is private, git gets the job token from a helper, which replaces any other for that address.
        for helper in '' '!f() { printf "username=gitlab-ci-token\npassword=%s\n" "$CI_JOB_TOKEN"; }; f'; do
          n=${GIT_CONFIG_COUNT:-0}
          export "GIT_CONFIG_KEY_$n=credential.$upstream.helper" "GIT_CONFIG_VALUE_$n=$helper"
          export GIT_CONFIG_COUNT=$((n + 1))
        done
      fi
    - |
      # An untracked file in the checkout would cost a fresh copy's build whenever the base is measured.
      description=$(mktemp)
      printf '%s\n' "$CI_MERGE_REQUEST_DESCRIPTION" >"$description"
    - |
      # On a branch, the description is that of the request which was merged as this commit, if there is one.
      if [ -z "$CI_MERGE_REQUEST_IID" ] && [ -n "$CI_API_V4_URL" ] && [ -n "$CI_JOB_TOKEN" ]; then
        {
          command -v curl && command -v jq &&
            requests=$(printf 'JOB-TOKEN: %s\n' "$CI_JOB_TOKEN" |
              curl --disable --silent --fail --max-time 20 --retry 2 --retry-max-time 30 --header @- \
                "$CI_API_V4_URL/projects/$CI_PROJECT_ID/repository/commits/$CI_COMMIT_SHA/merge_requests") &&
            printf '%s\n' "$requests" | jq -r '.[] | select(.state == "merged")
              | select((.merge_commit_sha // .squash_commit_sha // .sha) == env.CI_COMMIT_SHA)
              | .description // ""' >"$description"
        } >/dev/null 2>&1 ||
          echo "The merge request's description could not be read, so its allowances may be missing." \
            "That takes curl, jq and a job token that may use the commits API."
      fi
    - >-
      perfward gate --pull --must-gate "$@" --shard "${CI_NODE_INDEX:-1}/${CI_NODE_TOTAL:-1}"
      --allow-file "$description" --output junit=perfward.xml
  artifacts:
    when: always
    reports:
      junit: perfward.xml
