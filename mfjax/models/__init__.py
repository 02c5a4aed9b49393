"""Equations, coefficient tables and the `Tire` that carries them."""
