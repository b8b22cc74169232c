"""The OpenAPI document, with the fields of the loaded models."""
