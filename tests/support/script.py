from devloop.testing.script import *  # noqa: F403
