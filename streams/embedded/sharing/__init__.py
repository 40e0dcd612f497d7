"""Several processes on one data folder: one owns it, and the others are its clients."""
