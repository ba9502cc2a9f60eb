"""Models that are found by trying every action: of step functions, environments and beliefs."""
