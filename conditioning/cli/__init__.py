"""The `conditioning` command: one file for each subcommand."""
