channels: [conda-forge]
dependencies:
  - 7zip=26
