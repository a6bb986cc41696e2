name: Publish

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  publish:
    needs: test
    runs-on: ubuntu-latest
    strategy:
      # Each registry has a job, so that one can be run again without the other.
      fail-fast: false
      matrix:
        command: [npx deno publish, npm publish --access public]
    permissions:
      contents: read
      id-token: write # Both registries trust this workflow's identity, so there is no secret.
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node --print 'require("./package.json").version')"
      - run: npm ci
      - run: ${{ matrix.command }}
