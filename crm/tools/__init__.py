"""One file a tool. A tool describes what it would do; only the executor makes it happen."""
