"""The kinds of server and client that a `Chat` can call."""
