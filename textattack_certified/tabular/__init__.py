"""One reader of tables: a user's file as text, and as rows of cells."""
