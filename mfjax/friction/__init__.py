"""Road friction from forces and slips."""
