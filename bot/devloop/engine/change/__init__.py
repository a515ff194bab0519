"""Makes a change to an existing repository, in `phases/` and `build/`, with what both of them use."""
