from devloop.testing.driver import *  # noqa: F403
