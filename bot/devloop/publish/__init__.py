"""Pushes a product's tested commits to another git repository, and finds people's there. It knows no forge."""
