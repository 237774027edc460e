# Builds the native library on every platform, tests it on the CPU, and packs them all.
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
      - run: sudo apt-get update && sudo apt-get install -y valgrind
      - run: ASHLAR_CROSS_PROFILE=release ASHLAR_PACK_ARCHS=75,80,90,100,120 .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: native-linux
          path: artifacts/native

  others:
    strategy:
      matrix:
        include:
          - { os: windows-2022, runtime: win-x64, files: ashlar.dll ashlar.dll.lib, architectures: "75,80,90,100,120" }
          - { os: macos-14, runtime: osx-arm64, files: libashlar.dylib, architectures: none }
    runs-on: ${{ matrix.os }}
    env:
      ASHLAR_XZ: xz
      ASHLAR_CUDA_ARCHS: ${{ matrix.architectures }}
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'Windows'
        uses: ilammy/msvc-dev-cmd@v1
      - if: runner.os == 'Windows'
        uses: mamba-org/setup-micromamba@v2
        with:
          environment-file: scripts/tools/cuda.yml
          environment-name: cuda
      # The shell has a link.exe of its own, which would hide Microsoft's. The C runtime goes into the DLL.
      - if: runner.os == 'Windows'
        run: rm /usr/bin/link.exe && echo "RUSTFLAGS=-C target-feature=+crt-static" >>"$GITHUB_ENV"
      - run: rustup default 1.95.0 && cargo build --release --locked -p ashlar
      - run: |
          mkdir -p artifacts/native/${{ matrix.runtime }}
          for file in ${{ matrix.files }}; do cp "target/release/$file" artifacts/native/${{ matrix.runtime }}; done
      - run: cargo test --release --locked -p ashlar
      - uses: actions/setup-dotnet@v4
        with:
          global-json-file: dotnet/global.json
      - run: dotnet run --project Ashlar.Sparse.Tests -c Release
        working-directory: dotnet
      - uses: actions/upload-artifact@v4
        with:
          name: native-${{ matrix.runtime }}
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
