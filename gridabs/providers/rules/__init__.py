"""Providers that state an abstraction as a rule."""
