"""A model for people: as text, a spreadsheet or a page."""
