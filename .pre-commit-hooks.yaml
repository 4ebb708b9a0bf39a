# Serial, because one run reads a whole extension and may edit several of its files together.
- id: migrate-thc
  name: migrate-thc
  description: Port TH/THC and old ATen code in PyTorch extensions, with the safe fixes.
  entry: migrate-thc --apply --force-exclude
  language: python
  files: &sources |-
    (?xi)
      \.(c|cc|cpp|cxx|c\+\+|cu|h|hh|hpp|hxx|h\+\+|cuh|inl|inc|ipp|tpp|tcc|icc|def|py|cmake|mk|sh|bash)$
      | (^|/)(CMakeLists\.txt|(GNU)?Makefile|Make(file)?\.(config|common))$
  require_serial: true

- id: migrate-thc-check
  name: migrate-thc-check
  description: Fail on legacy code and on hazards in PyTorch extensions. Writes nothing.
  entry: migrate-thc --fail-on hazard --force-exclude
  language: python
  files: *sources
  require_serial: true
