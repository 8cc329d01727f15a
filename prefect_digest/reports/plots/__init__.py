"""Charts as PNG images, sized to be read on a phone. Only `drawing` and what it imports need Pillow."""
