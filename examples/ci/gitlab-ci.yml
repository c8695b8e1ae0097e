# Copy into .gitlab-ci.yml. It expects perfward in the job's image, and the tests in perfward.ini; for a
# driver, build first and add "-- meson test -C build" to the line of perfward gate.
#
# The default branch and protected branches push their runs, and merge requests only read. To let them push, set
# PERFWARD_REMOTE, as a protected and masked CI/CD variable, to the repository's address with a token that has
# write_repository. Or leave it unset, and turn on "Allow Git push requests to the repository" under
# Settings > CI/CD > Job token permissions; every job of the project can then push as the user who started it.
#
# For the comment, set GITLAB_TOKEN to an access token with the scope "api" and the role Reporter. Mask it, do not
# protect it, and limit it to the environment perfward-comment, so that the other jobs do not get it.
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
      # The tests inherit the job's variables. The address with the token goes into a file of git's settings.
      unset GITLAB_TOKEN
      if [ -n "$PERFWARD_REMOTE" ]; then
        settings=$(mktemp)
        trap 'rm -f "$settings"' EXIT
        printf '[url "%s"]\ninsteadOf = perfward:notes\n' "$PERFWARD_REMOTE" >"$settings"
        n=${GIT_CONFIG_COUNT:-0}
        export "GIT_CONFIG_KEY_$n=include.path" "GIT_CONFIG_VALUE_$n=$settings" GIT_CONFIG_COUNT=$((n + 1))
        export PERFWARD_REMOTE=perfward:notes
      fi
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
      perfward gate --full --pull --must-gate "$@" --shard "${CI_NODE_INDEX:-1}/${CI_NODE_TOTAL:-1}"
      --allow-file "$description" --output junit=perfward.xml
      --output gitlab=perfward-quality.json --output "json=perfward-report-${CI_NODE_INDEX:-1}.json"
  artifacts:
    when: always
    paths: ["perfward-report-*.json"]
    reports:
      junit: perfward.xml
      codequality: perfward-quality.json

# It needs curl in its image too. A fork's merge request gets no comment, since a fork can change this job.
performance-comment:
  needs: [performance]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always
  allow_failure: true # the verdict is the other job's
  environment:
    name: perfward-comment
    action: prepare
  variables:
    GIT_STRATEGY: clone # a folder that is reused could keep the reports of another pipeline
  script:
    - perfward comment perfward-report-*.json
