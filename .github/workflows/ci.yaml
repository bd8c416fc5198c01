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
      # These runners have only cgroup v2, so the tests that need v1 say that they skipped.
      - run: sudo env "PATH=$PATH" "JAVA_HOME=$JAVA_HOME" scripts/test
      - run: sudo env "PATH=$PATH" "JAVA_HOME=$JAVA_HOME" scripts/bench --quick
      - run: sudo env "PATH=$PATH" "JAVA_HOME=$JAVA_HOME" scripts/package
