"""From plain text to its zeros: as a list, written into the text, as a draft of marked text, or as a page."""
