"""Plain sections of a report, and one writer for each format."""
