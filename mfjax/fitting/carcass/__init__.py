"""What a tire needs besides its forces: dimensions, the vertical spring and relaxation."""
