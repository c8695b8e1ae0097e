# Copy to .github/workflows/, beside github.yml or github-shards.yml. It comments on pull requests from forks,
# whose own jobs cannot. GitHub runs it only once it is on the default branch.
#
# This job can write, so it must run nothing of the fork's. Its checkout is of your default branch: never give
# that a "ref". All that it takes from the fork is the reports, which perfward treats as text.
name: Performance of a fork

on:
  workflow_run:
    workflows: [Performance]
    types: [completed]

permissions:
  actions: read # for the reports
  contents: read
  pull-requests: write

jobs:
  comment:
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.head_repository.full_name != github.repository &&
      (github.event.workflow_run.conclusion == 'success' || github.event.workflow_run.conclusion == 'failure')
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
          persist-credentials: false
      - uses: ./tools/perfward
        with:
          verb: comment
          report: performance
