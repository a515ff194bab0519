"""The Go stack lays software out in `cmd/` and `internal/`, and tests it with `go test`."""

from devloop_plugins.stacks.go.stack import GoStack

__all__ = ["GoStack"]
