#!/usr/bin/env python
"""Stands for a release that starts and does nothing: it prints nothing, and exits with 0."""
