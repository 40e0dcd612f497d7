"""Messages and files, as their owners have them, turned into turns."""
