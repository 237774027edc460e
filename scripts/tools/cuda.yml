channels: [conda-forge]
dependencies:
  - cuda-version=12.9
  - cuda-nvcc-impl
  - cuda-nvrtc
  - cuda-cuobjdump
  - cuda-nvdisasm
  # nvcc's host compiler. It refuses GCC 15, and its headers clash with those of glibc 2.41. @PLATFORM@ is filled in.
  - gxx_impl_@PLATFORM@=14
  - sysroot_@PLATFORM@=2.28
