"""`devloop run --into`, which delivers a project to a folder of this machine."""
