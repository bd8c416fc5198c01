name: CI
on: [push, pull_request]
permissions: {contents: read}
jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with: {distribution: temurin, java-version: 17}
      - uses: mamba-org/setup-micromamba@v2
      # These runners have only cgroup v2, so the tests that need v1 say that they skipped. The next job has real cgroups.
      - run: sudo env "PATH=$PATH" "JAVA_HOME=$JAVA_HOME" scripts/test
      - run: sudo env "PATH=$PATH" "JAVA_HOME=$JAVA_HOME" scripts/bench --quick
      - run: sudo env "PATH=$PATH" "JAVA_HOME=$JAVA_HOME" scripts/package
  # The agent on real cgroups (v2) and systemd, in QEMU. The node's disk is built on Debian, with chroot and device files.
  e2e:
    runs-on: ubuntu-24.04
    container: {image: "debian:12", options: --privileged}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        tests: [slices delegated pods, network advisor adopt, memory]
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/e2e ${{ matrix.tests }}
