name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  EQUATE_DATA: ${{ github.workspace }}/build/data

jobs:
  linux:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", targets: lint test check-install }
          - { python: "3.11", targets: test-lowest }
          - { python: "3.14", targets: test }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: make .venv/.ready
      # Unlike `make data`, this fails without the data, so the ACT results are never just skipped.
      - run: .venv/bin/equate fetch
      - run: make ${{ matrix.targets }}

  # Without make, which Windows lacks.
  others:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    env:
      OMP_NUM_THREADS: 1
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: python -m pip install --editable ".[test]"
      - run: equate fetch
      - run: equate reproduce
      - run: pytest -n auto --dist loadscope --nbval --nbval-current-env
