"""The REST API's shared plumbing, and the resources that governance owns."""
