"""Stress tests and fuzzers. docs/robustness.md describes them."""
