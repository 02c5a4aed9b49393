"""Gets a tire ready for other programs: edits, borrowed terms, and the form that each takes."""
