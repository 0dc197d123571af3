"""The REST API's routes for tickets, runs and all that follows from them."""
