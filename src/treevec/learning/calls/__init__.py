"""Function calls: their `shape` as trees, the schemas of `tools`, and `variations` to train on."""
