"""What DevLoop adds to `runtime/` to judge a unit. It runs in a job's driver, and is never shipped."""
