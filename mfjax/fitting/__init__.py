"""From measurements to a tire. `solver`, `batches` and `devices` know nothing of tires."""
