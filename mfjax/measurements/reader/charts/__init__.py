"""Tables as charts give them: a curve for each load or camber, and friction in place of a force."""
