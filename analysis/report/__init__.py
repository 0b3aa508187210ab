"""From tables to figures, a report and a folder."""
