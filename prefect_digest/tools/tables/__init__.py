"""Tools that read, query, check and export tables."""
