"""The files: projects, documents, logs, memory, the inbox and git."""
