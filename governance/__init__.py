"""Decides and records. Knows nothing of HubSpot or the model."""
