"""The way of a ticket: ties the CRM, the model and governance together."""
