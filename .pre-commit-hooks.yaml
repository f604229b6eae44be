- id: hookward-scan
  name: Hookward secret scan
  description: Refuses files that hold a secret. Needs hookward on the PATH.
  entry: hookward scan --
  language: system
  require_serial: true
  stages: [pre-commit]
