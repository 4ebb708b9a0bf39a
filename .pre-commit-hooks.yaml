# Serial, because one run reads a whole extension and may edit several of its files together.
- id: migrate-thc
  name: migrate-thc
  description: Port TH/THC and old ATen code in PyTorch extensions, with the safe fixes.
  entry: migrate-thc --apply --force-exclude
  language: python
  types_or: [c, c++, cuda, python]
  require_serial: true

- id: migrate-thc-check
  name: migrate-thc-check
  description: Fail on legacy code and on hazards in PyTorch extensions. Writes nothing.
  entry: migrate-thc --fail-on hazard --force-exclude
  language: python
  types_or: [c, c++, cuda, python]
  require_serial: true
