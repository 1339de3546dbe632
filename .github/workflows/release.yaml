# A tag such as v0.2.0 publishes both images, for both architectures, and a chart whose defaults name them.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

jobs:
  publish:
    runs-on: ubuntu-24.04
    # The images for Arm are built under emulation.
    timeout-minutes: 120
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version of the chart and of the package
        run: |
          version=${GITHUB_REF_NAME#v}
          grep -Fx "version: $version" charts/execbay/Chart.yaml
          grep -Fx "appVersion: $version" charts/execbay/Chart.yaml
          grep -Fx "version = \"$version\"" pyproject.toml
      - uses: docker/setup-qemu-action@v3
        with:
          platforms: arm64
      - name: Log in
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Publish
        run: hack/images --platform linux/amd64,linux/arm64 --push "ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" --chart
