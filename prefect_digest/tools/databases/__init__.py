"""Tools that read and change the tables of a SQL database."""
