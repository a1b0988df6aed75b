"""From a corpus to the arrays that the equations read: histories, columns and scores."""
