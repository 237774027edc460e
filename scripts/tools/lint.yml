channels: [conda-forge]
dependencies:
  - clang-format=22.1
  - shellcheck=0.11
  - ruff=0.16
  - mypy=2.3
