name: Release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    # The oldest C library that we support, since the wheel has C parts.
    runs-on: ${{ matrix.machine }}
    strategy:
      matrix:
        machine: [ubuntu-22.04, ubuntu-22.04-arm]
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: {node-version: 22}
      - name: Check the tag
        if: github.ref_type == 'tag'
        run: grep -F "<version>${GITHUB_REF_NAME#v}</version>" package.xml
      - run: pipx run build==1.3.0
      - run: ./dev vsix
      - name: Try the wheel
        run: |
          pipx install dist/*.whl
          cd "$RUNNER_TEMP" && gtest-explore --version
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.machine }}
          path: dist

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {pattern: 'dist-*', merge-multiple: true, path: dist}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft
        env:
          GH_TOKEN: ${{ github.token }}
