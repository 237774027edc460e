channels: [conda-forge]
dependencies:
  - dotnet-sdk=10.0.401
