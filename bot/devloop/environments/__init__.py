"""Finding a repository's recipe, installing it once, and running its commands in the sandbox."""
