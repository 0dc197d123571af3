"""The ops-lead's pages. Each parses input, calls one service and shows the result."""
