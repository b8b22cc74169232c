"""The Open Inference Protocol (V2) over REST. Only `metadata` imports FastAPI."""
