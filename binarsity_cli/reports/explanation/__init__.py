"""A model explained: its rules as a table, a spreadsheet, a page or a query."""
