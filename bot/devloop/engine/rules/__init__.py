"""The decisions and state changes that the phases share."""
