"""Holds the demo's story, and the model-written replies for it."""
