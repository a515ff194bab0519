collect_ignore = ["notes"]  # the units of a generated project
