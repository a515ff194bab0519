from devloop.testing.greeter import *  # noqa: F403
