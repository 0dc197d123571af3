"""A person's rights to their data, and how long anything is kept. See `docs/privacy.md`."""
