# A compiler that nvcc 12.9 refuses. CI puts it first on PATH, as newer distributions do.
channels: [conda-forge]
dependencies:
  - gxx=15
