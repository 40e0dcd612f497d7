"""The page that shows what a memory holds. Plain files: there is nothing to build."""
