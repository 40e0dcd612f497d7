"""One file for each format version. A released one never changes."""
