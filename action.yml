name: perfward
description: Measures a test suite and judges it against the baselines in git notes, or posts the report on the pull request.

inputs:
  verb:
    description: gate, or comment to post the reports that the gates of other jobs have kept.
    default: gate
  report:
    description: A name under which gate keeps its report as an artifact, and comment finds it. Each name has its own comment.
    default: ""
  command:
    description: The driver, as shell words, such as "meson test -C build". By default, what perfward.ini names.
    default: ""
  shard:
    description: I/N, to measure the Ith of N parts of the suite.
    default: ""
  env:
    description: Names the kind of machine and toolchain. By default PERFWARD_ENV, else the runner's system and architecture.
    default: ""
  options:
    description: More options for the verb, such as --full, as shell words.
    default: ""
  working-directory:
    description: The folder in which to run perfward gate, relative to the workspace.
    default: "."

runs:
  using: composite
  steps:
    - name: Look for perfward
      id: wanted
      shell: bash
      env:
        INPUT_VERB: ${{ inputs.verb }}
        INPUT_REPORT: ${{ inputs.report }}
      run: |
        refuse() { echo "::error::$1" && exit 1; }
        [[ ${INPUT_VERB:-gate} =~ ^(gate|comment)$ ]] || refuse "The input 'verb' is gate or comment."
        [[ ${INPUT_REPORT-} =~ ^([A-Za-z0-9][A-Za-z0-9._-]{0,63})?$ ]] ||
          refuse "The input 'report' takes up to 64 letters, digits, dots, hyphens and underscores."
        [[ ${INPUT_VERB-} != comment || -n ${INPUT_REPORT-} ]] || refuse "To comment, name the input 'report'."

        if ! command -v perfward; then
          key=$("$GITHUB_ACTION_PATH/tools/action-install" key)
          printf 'key=%s\nfolder=%s\n' "$key" "$RUNNER_TEMP/perfward" >>"${GITHUB_OUTPUT:-/dev/null}"
        fi

    - name: Restore perfward from the cache
      id: cache
      if: steps.wanted.outputs.key != ''
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.wanted.outputs.key }}
        path: ${{ steps.wanted.outputs.folder }}

    - name: Build perfward, unless it is installed or cached
      shell: bash
      run: |
        if ! command -v perfward >/dev/null; then
          "$GITHUB_ACTION_PATH/tools/action-install" into "$RUNNER_TEMP/perfward"
          echo "$RUNNER_TEMP/perfward/bin" >>"${GITHUB_PATH:-/dev/null}"
        fi

    # Saving comes before the gate, so that it happens whatever the verdict and no test can touch the files.
    - name: Save perfward in the cache
      if: steps.wanted.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.wanted.outputs.key }}
        path: ${{ steps.wanted.outputs.folder }}

    # A squash drops a description's allowances, and these events do not carry it. This is a step of its own
    # so that the tests never get the token.
    - name: Read the descriptions of merged pull requests
      if: inputs.verb != 'comment'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ github.token }}
      run: |
        folder=$RUNNER_TEMP/perfward-descriptions
        rm -rf "$folder"
        mkdir "$folder"
        case ${GITHUB_EVENT_NAME-} in push | merge_group) ;; *) exit 0 ;; esac
        if [ -z "${GITHUB_API_URL-}" ] || [ -z "${GITHUB_TOKEN-}" ]; then exit 0; fi

        # The token goes in on standard input. Later versions of the API have no merge_commit_sha.
        ask() {
          printf 'Authorization: Bearer %s\n' "$GITHUB_TOKEN" |
            curl --disable --silent --fail --max-time 20 --retry 2 --retry-max-time 30 --header @- \
              --header 'Accept: application/vnd.github+json' --header 'X-GitHub-Api-Version: 2022-11-28' \
              --output "$folder/answer" "$GITHUB_API_URL/repos/${GITHUB_REPOSITORY-}/$1"
        }

        # Each description gets a file, so that a code fence left open in one cannot hide the next.
        read_descriptions() {
          command -v curl >/dev/null && command -v jq >/dev/null || return

          # A queued request is not merged yet, but the queue's branch is named after it.
          local queued='^refs/heads/gh-readonly-queue/.+/pr-([0-9]+)-[0-9a-f]+$'
          if [[ $GITHUB_EVENT_NAME = merge_group && ${GITHUB_REF-} =~ $queued ]]; then
            ask "pulls/${BASH_REMATCH[1]}" && jq -r '.body // ""' "$folder/answer" >"$folder/queued.md"
            return
          fi

          # One push can bring several requests, as a merge queue's does.
          earlier=$(jq -r '.commits[-10:][]?.id | select(. != env.GITHUB_SHA)' \
            "${GITHUB_EVENT_PATH:-/dev/null}")
          for commit in ${GITHUB_SHA-} $earlier; do
            ask "commits/$commit/pulls" || return
            jq -r --arg commit "$commit" '.[] | select(.merged_at and .merge_commit_sha == $commit)
              | .body // ""' "$folder/answer" >"$folder/$commit.md" || return
          done
        }

        read_descriptions 2>/dev/null ||
          echo "::notice::The pull request's description could not be read, so its allowances may be missing." \
            "That takes curl, jq and the permission 'pull-requests: read'."

    # Anybody can write a description, so it reaches the script as a variable and never as code.
    - name: Gate
      id: gate
      if: inputs.verb != 'comment'
      shell: bash
      env:
        JOB: ${{ github.job }} ${{ strategy.job-index }}
        INPUT_REPORT: ${{ inputs.report }}
        DESCRIPTION: ${{ github.event.pull_request.body }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_ENV: ${{ inputs.env }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
      run: |
        command -v perfward >/dev/null || PATH=$RUNNER_TEMP/perfward/bin:$PATH

        # A gate that ends early leaves an empty report, which turns the comment red. Each gate has an artifact
        # of its own, and replaces it when its job is run again.
        if [ -n "${INPUT_REPORT-}" ]; then
          : >"$RUNNER_TEMP/perfward-report.json"
          which=$(printf '%s\0' "${JOB-}" "$INPUT_SHARD" "$INPUT_ENV" "${PERFWARD_ENV-}" "$INPUT_COMMAND" \
            "$INPUT_OPTIONS" "$INPUT_WORKING_DIRECTORY" | sha256sum | cut -c 1-8)
          echo "artifact=perfward+$INPUT_REPORT+${INPUT_SHARD/\//-of-}${INPUT_SHARD:++}$which" \
            >>"${GITHUB_OUTPUT:-/dev/null}"
        fi

        workspace=$(realpath "${GITHUB_WORKSPACE:-.}")
        CDPATH='' cd -P -- "${INPUT_WORKING_DIRECTORY:-.}"

        # In a container the checkout has another owner, and git refuses it. A configuration that lasts for this
        # step includes the user's own, and trusts the checkout within the workspace and its submodules.
        if [[ $(LC_ALL=C git rev-parse --git-dir 2>&1) = *safe.directory* ]]; then
          config=$RUNNER_TEMP/perfward.gitconfig
          add() { git config --file "$config" --add "$@"; }
          : >"$config"
          if [ -z "${GIT_CONFIG_GLOBAL+set}" ]; then
            add include.path "${XDG_CONFIG_HOME:-${HOME-}/.config}/git/config"
            add include.path "${HOME-}/.gitconfig"
          elif [ -n "$GIT_CONFIG_GLOBAL" ]; then
            add include.path "$(realpath -m -- "$GIT_CONFIG_GLOBAL")"
          fi
          export GIT_CONFIG_GLOBAL=$config

          top=$PWD
          while [[ $top = "$workspace"/* && ! -e $top/.git ]]; do top=${top%/*}; done
          if [[ $top/ = "$workspace"/* ]]; then
            add safe.directory "$top"
            git -C "$top" submodule --quiet foreach --recursive 'pwd -P' |
              while IFS= read -r submodule; do add safe.directory "$submodule"; done || true
          fi
        fi

        printf '%s\n' "${DESCRIPTION-}" >"$RUNNER_TEMP/description.md"
        gate=(perfward gate --pull --must-gate --format github --allow-file "$RUNNER_TEMP/description.md")
        for file in "$RUNNER_TEMP"/perfward-descriptions/*.md; do
          if [ -s "$file" ]; then gate+=(--allow-file "$file"); fi
        done
        gate+=(--env "${INPUT_ENV:-${PERFWARD_ENV:-$RUNNER_OS-$RUNNER_ARCH}}")
        if [ -n "$INPUT_SHARD" ]; then gate+=(--shard "$INPUT_SHARD"); fi
        if [ -n "${INPUT_REPORT-}" ]; then gate+=(--output "json=$RUNNER_TEMP/perfward-report.json"); fi

        # A fork's token is read-only. On a branch, a refused push would let the baselines go stale.
        if [ "$GITHUB_EVENT_NAME" = push ]; then gate+=(--must-push); else gate+=(--push); fi

        # These two are the workflow's own words, with their quoting.
        eval "gate+=($INPUT_OPTIONS)"
        if [ -n "$INPUT_COMMAND" ]; then eval "gate+=(-- $INPUT_COMMAND)"; fi
        env -u DESCRIPTION "${gate[@]}"

    - name: Keep the report
      if: ${{ !cancelled() && steps.gate.outputs.artifact != '' }}
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.gate.outputs.artifact }}
        path: ${{ runner.temp }}/perfward-report.json
        overwrite: true
        retention-days: 30 # for as long as a job can be run again

    # The reports may be a fork's, so they go outside the workspace. If they cannot be had, the comment says so.
    - name: Fetch the reports of this run
      if: inputs.verb == 'comment' && github.event_name != 'workflow_run'
      continue-on-error: true
      uses: actions/download-artifact@v8
      with:
        pattern: perfward+${{ inputs.report }}+*
        path: ${{ runner.temp }}/perfward-reports/${{ inputs.report }}

    - name: Fetch the reports of the run that this one follows
      if: inputs.verb == 'comment' && github.event_name == 'workflow_run'
      continue-on-error: true
      uses: actions/download-artifact@v8
      with:
        pattern: perfward+${{ inputs.report }}+*
        path: ${{ runner.temp }}/perfward-reports/${{ inputs.report }}
        run-id: ${{ github.event.workflow_run.id }}
        github-token: ${{ github.token }}

    - name: Comment
      if: inputs.verb == 'comment'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ github.token }}
        INPUT_REPORT: ${{ inputs.report }}
        INPUT_OPTIONS: ${{ inputs.options }}
      run: |
        command -v perfward >/dev/null || PATH=$RUNNER_TEMP/perfward/bin:$PATH
        comment=(perfward comment --key "$INPUT_REPORT")
        eval "comment+=($INPUT_OPTIONS)"
        "${comment[@]}" "$RUNNER_TEMP/perfward-reports/$INPUT_REPORT"
