"""Inference of a spec from a table and the name of its outcome column."""

from logitserve.tables.inference.spec_builder import InferenceResult, infer_spec

__all__ = ["InferenceResult", "infer_spec"]
