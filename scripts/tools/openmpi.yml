channels: [conda-forge]
dependencies:
  - openmpi=5.0
