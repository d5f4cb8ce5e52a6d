# Save as .github/workflows/a2a-conformance.yml.
name: A2A conformance

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  conformance:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - name: Install a2a-probe
        env:
          # A git URL, or the path or URL of a tarball from `npm pack`.
          A2A_PROBE_SOURCE: ${{ vars.A2A_PROBE_SOURCE }}
        run: npm install --no-save --allow-git=root --allow-remote=root "${A2A_PROBE_SOURCE:?}"
      - name: Probe staging
        env:
          A2A_STAGING_URL: ${{ vars.A2A_STAGING_URL }}
          CONFORMANCE_ALLOW_EXTERNAL: '1'
          CONFORMANCE_AUTH_TOKEN: ${{ secrets.A2A_TOKEN }}
          # A secret that is missing stops the run, so remove this line if you have no second user.
          CONFORMANCE_OTHER_AUTH_TOKEN: ${{ secrets.A2A_OTHER_TOKEN }}
        run: npx --no-install a2a-probe --sut-url "$A2A_STAGING_URL" --output-dir a2a-report
      - name: Keep the report, above all a red one
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: a2a-report
          path: a2a-report
