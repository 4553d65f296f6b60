"""JSON files in any layout, and the records in their documents."""
