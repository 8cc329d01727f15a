"""Tools that read from the web, all through the client in `sources`."""
