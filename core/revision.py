"""The number by which a client and the process that serves it tell whether they understand each other."""

REVISION = 2
"""It rises when a query, a command or a route is added or gains a field. Release b1e0080 sends none."""

REVISION_HEADER = "Memstream-Revision"
