"""Conversion of models that were fitted elsewhere. Each handler returns a `SourceModel`."""
