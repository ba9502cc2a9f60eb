# Stepping environments.
