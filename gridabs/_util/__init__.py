"""Plumbing that knows nothing of MDPs: argument checks, arrays, secrets, YAML and tables."""
