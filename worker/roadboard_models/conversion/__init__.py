"""Turns the checkpoints that the methods' authors publish into our weights."""
