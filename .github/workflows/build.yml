# Builds and tests on Linux, which also makes the Windows library. Then tests on Windows and macOS, and packs them all.
name: build
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
defaults:
  run:
    shell: bash -el {0}

jobs:
  linux:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup default 1.95.0 && rustup component add clippy rustfmt
      - run: sudo apt-get update && sudo apt-get install -y valgrind wine
      - run: .ci/run --release
      - uses: actions/upload-artifact@v4
        with:
          name: native-linux
          path: artifacts/native

  others:
    needs: linux
    strategy:
      matrix:
        os: [windows-2022, macos-15]
    runs-on: ${{ matrix.os }}
    env:
      ASHLAR_CUDA_ARCHS: none
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95.0 && cargo test --release --locked -p ashlar && cargo build --release --locked -p ashlar
      # On Windows, the C# tests take the library that is packed in place of the one just built.
      - if: runner.os == 'Windows'
        uses: actions/download-artifact@v4
        with:
          name: native-linux
          path: artifacts/native
      - if: runner.os == 'Windows'
        run: cp artifacts/native/win-x64/ashlar.dll target/release
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 8.0.x
          global-json-file: dotnet/global.json
      - run: for framework in net8.0 net10.0; do dotnet run --project tests/Ashlar.Sparse.Tests -c Release -f "$framework"; done
        working-directory: dotnet
      - if: runner.os == 'macOS'
        run: mkdir -p artifacts/native/osx-arm64 && cp target/release/libashlar.dylib artifacts/native/osx-arm64
      - if: runner.os == 'macOS'
        uses: actions/upload-artifact@v4
        with:
          name: native-macos
          path: artifacts/native

  pack:
    needs: [linux, others]
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/download-artifact@v4
        with:
          pattern: native-*
          path: artifacts/native
          merge-multiple: true
      - run: rustup default 1.95.0 && scripts/pack --prebuilt
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            artifacts/*.nupkg
            artifacts/*.tar.gz
