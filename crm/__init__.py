"""Everything that talks to HubSpot."""
