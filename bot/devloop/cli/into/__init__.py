"""`devloop run --into` delivers a project to a folder of this machine."""
