channels: [conda-forge]
dependencies:
  - mkl=2026.1
