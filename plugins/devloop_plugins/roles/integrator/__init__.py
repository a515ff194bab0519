"""The Integrator starts a release and plays the cases on it. It calls no model, and it reports without judging."""

from devloop_plugins.roles.integrator.role import Integrator

__all__ = ["Integrator"]
