"""Is a package so that Temporal, which is never idle, ends with these tests."""
