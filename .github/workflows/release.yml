# Tests, builds and publishes the commit that a version's tag names.
name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check the tag, and take its notes from CHANGELOG.md
        run: python3 -m tools.release_notes "$GITHUB_REF_NAME" > "$RUNNER_TEMP/notes.md"
      - run: tools/run test ci
      - name: Build and check the sdist and the wheel
        run: |
          python3 -m venv "$RUNNER_TEMP/venv"
          "$RUNNER_TEMP/venv/bin/pip" install build twine
          "$RUNNER_TEMP/venv/bin/python" -m build --outdir release/dist
          "$RUNNER_TEMP/venv/bin/twine" check --strict release/dist/*
          (cd release/dist && sha256sum -- *.whl *.tar.gz > SHA256SUMS)
          cp "$RUNNER_TEMP/notes.md" release/
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: release/
          if-no-files-found: error

  # Only this job may write, and it runs none of the project's code.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release
      - run: >-
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag
          --title "$GITHUB_REF_NAME" --notes-file notes.md
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
