"""Defines integration cases, and says whether a reply matches one."""
