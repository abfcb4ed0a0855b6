"""Results side by side: cross-checks, tables and pages."""
