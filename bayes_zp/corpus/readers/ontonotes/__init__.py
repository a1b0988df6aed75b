"""OntoNotes 5.0 Chinese."""
