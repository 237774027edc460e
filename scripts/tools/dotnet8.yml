channels: [conda-forge]
dependencies:
  - dotnet-sdk=8.0.408
