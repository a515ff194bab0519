"""The demo: a story, and the model-written replies for it."""
