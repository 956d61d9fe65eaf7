name: test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          # reno reads the history.
          fetch-depth: 0
          persist-credentials: false
      - run: tools/run test
      - run: tools/run demo

  # The latest upstream releases, and what is too slow for every change.
  weekly:
    if: contains(fromJSON('["schedule", "workflow_dispatch"]'), github.event_name)
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        command:
          - test latest
          - test magnum20 middle magnum22
          - load
          - acceptance
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: tools/run ${{ matrix.command }}
