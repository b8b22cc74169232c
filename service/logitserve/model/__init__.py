"""Terms, the fitted model, its explanation and summary, and the model file formats."""
