name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - run: npm ci
      - run: npm run check
      - run: npm test
      - if: runner.os != 'Windows'
        run: npm run test:processes
      - run: npm run test:protocol
      - run: npx deno task test:std
      # PowerShell would swallow the "--".
      - name: Install the package everywhere, and test it on the oldest Node, Deno and Bun
        run: npm run test:install -- --deno-compile
        shell: bash
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes redis-server
          npm run test:bullmq
