"""Reading blocks, and merging evidence into a cited answer."""
