"""The state directory, stored model versions, the registry of loaded models, and cases."""
