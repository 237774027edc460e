channels: [conda-forge]
dependencies:
  - rust=1.94.0
  - rust-std-aarch64-unknown-linux-gnu=1.94.0
  - rust-std-aarch64-apple-darwin=1.94.0
  - rust-std-x86_64-pc-windows-msvc=1.94.0
  - gcc_impl_linux-64=14
  - gcc_impl_linux-aarch64=14
  - sysroot_linux-64=2.28
  - sysroot_linux-aarch64=2.28
  - qemu-execve-aarch64=10
  - patchelf
  - cmake
  # conda-forge has no standard library for MinGW, so scripts/native builds it from source.
  - rust-src=1.94.0
  - gcc_impl_win-64=14
