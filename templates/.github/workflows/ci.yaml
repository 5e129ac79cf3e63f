name: CI

on:
  pull_request:
  push:
    branches: [main, master]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm
      - run: npm ci
      - run: npm run lint
      - run: npm test
      - run: npm run build
      - name: Check that the CRDs can still hold what the base branch stored
        # On the push that creates a branch, there is no commit before.
        if: ${{ !github.event.created }}
        env:
          BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
        run: |
          git fetch --depth 1 origin "$BASE"
          git worktree add --detach "$RUNNER_TEMP/base" "$BASE"
          if [ -d "$RUNNER_TEMP/base/controllers" ]; then
            (cd "$RUNNER_TEMP/base" && npm ci && npm run build)
          fi
          if ls "$RUNNER_TEMP"/base/build/crds/*.yaml > /dev/null 2>&1; then
            npx oncrd crds controllers --check "$RUNNER_TEMP/base/build/crds"
          else
            echo "The base branch has no CRD to compare with."
          fi
