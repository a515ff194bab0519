"""Stores projects, documents, logs, memory and the inbox in files and in git."""
