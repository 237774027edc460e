channels: [conda-forge]
dependencies:
  - python=3.13
  - scipy=1.18
  - python-igraph=1.0
