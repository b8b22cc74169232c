"""Metrics, calibration, cross-validation and the HTML report."""
