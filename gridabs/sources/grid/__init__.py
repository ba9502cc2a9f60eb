"""Maps: reading them, generating them, and the MDP of walking on one."""
