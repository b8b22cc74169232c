"""KServe's V1 protocol. No module imports FastAPI."""
