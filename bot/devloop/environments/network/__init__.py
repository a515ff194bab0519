"""An install's only way out: the operator's registries, through a proxy that holds their credentials."""
