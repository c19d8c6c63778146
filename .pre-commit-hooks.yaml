- id: weakspot
  name: weakspot
  description: Stops a commit that brings in a security flaw.
  language: rust
  # The whole tree is read, because a changed caller can expose a flaw in another file.
  entry: weakspot scan --since HEAD
  pass_filenames: false
  files: (?i)\.(c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|h\+\+|inl|ipp|tpp|tcc|ino|pde)$
