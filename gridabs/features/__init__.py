"""The parts that states are made of."""
