"""The Integrator starts a release and plays the cases on it. It asks a model only for a repository's recipe."""

from devloop_plugins.roles.integrator.role import Integrator

__all__ = ["Integrator"]
