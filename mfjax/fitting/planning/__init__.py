"""Turns data and the terms of any model into stages. Nothing here knows a model by its name."""
