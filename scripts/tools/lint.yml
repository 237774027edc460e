channels: [conda-forge]
dependencies:
  - clang-format=22.1
  - shellcheck=0.11
