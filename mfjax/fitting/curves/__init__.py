"""Many independent fits of the bare formula."""
