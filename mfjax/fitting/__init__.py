"""From measurements to a tire. docs/development.md follows one fit through these files."""
