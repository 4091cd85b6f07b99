version: "1.0.0"
description: "The nnlite model @NAME@"
dependencies:
  idf: ">=4.1"
