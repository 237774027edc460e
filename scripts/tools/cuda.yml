channels: [conda-forge]
dependencies:
  - cuda-version=12.9
  - cuda-nvcc-impl
  - cuda-nvrtc
  - cuda-cuobjdump
  - cuda-nvdisasm
