name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  suite:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        constraints: [constraints.txt, constraints-newest.txt]
    env:
      CONSTRAINTS: ${{ matrix.constraints }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq redis-server nginx-light
      - if: matrix.constraints == 'constraints.txt'
        run: make lint
      - run: make test

  # The rest of the suite signals and suspends processes in ways that only Linux has.
  main-job:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install --constraint constraints.txt ".[executorch]"
      - run: fromnode doctor
      - run: python -m scripts.main_job
