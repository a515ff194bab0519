#!/usr/bin/env python
"""A release that starts and does nothing: it prints nothing, and exits with 0."""
