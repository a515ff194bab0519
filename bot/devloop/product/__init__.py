"""The product's repository: its commits in an object store, and trees of them for sandboxes to work in."""
