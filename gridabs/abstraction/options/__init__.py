"""Options (Sutton, Precup and Singh 1999): abstraction over actions."""
