"""What a tire does: its peaks, and whether it is plausible."""
