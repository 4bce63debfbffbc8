# The hosts that .ci/run cannot stand in for. actionlint passes this file; it has not been run.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  macos:
    name: The portable tests, under the real Seatbelt
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: brew install boost c-ares catch2 libyaml meson openssl@3 pkgconf scdoc tomlplusplus
      - run: BOOST_ROOT=$(brew --prefix boost) meson setup build -Dtests=enabled
      - run: tests/run
      - run: build/sbx doctor
        if: ${{ !cancelled() }}

  ubuntu:
    name: Every test, against the installed .deb, under AppArmor's restriction
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-24.04, ubuntu-26.04]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: packaging/build-deb
      - run: sudo apt-get install -y ./build-packages/sbx_*.deb
      - run: sbx doctor
      - run: .ci/install-tools
      - run: tests/run --all --sbx /usr/bin/sbx
      - run: sudo tests/run --all --sbx /usr/bin/sbx --pass plain
        if: ${{ !cancelled() }}
