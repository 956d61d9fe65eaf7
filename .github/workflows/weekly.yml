# What is too slow for every change, and the latest upstream releases.
name: weekly

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        tests: [all, latest]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: tools/run test ${{ matrix.tests }}
