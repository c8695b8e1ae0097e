# Copy to .github/workflows/. As github.yml, with the suite split over four runners.
name: Performance

on:
  push:
    branches: [main]
  pull_request:
    types: [opened, synchronize, reopened, edited] # an edit may add an allowance
  merge_group:

permissions:
  contents: write # for the notes; a fork's pull request gets read only, and is judged all the same
  pull-requests: read # for the allowances in the description of a merged or queued pull request

jobs:
  gate:
    runs-on: ubuntu-24.04 # a fixed image, since a new one changes the conditions of every stored run
    strategy:
      fail-fast: false # every shard should record its runs
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
      - uses: ./tools/perfward
        with:
          shard: ${{ matrix.shard }}/4
          options: --full --retry 2
          report: performance

  # A job of its own, so that no test runs beside a token that can comment. For forks, add github-forks.yml.
  comment:
    needs: gate
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
        with:
          submodules: true
          persist-credentials: false
      - uses: ./tools/perfward
        with:
          verb: comment
          report: performance
