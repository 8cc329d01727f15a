"""Jobs from plain words. A model only fills in requests; code checks them, and a person confirms."""
