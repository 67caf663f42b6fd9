"""Work that calls a model or the target runs in a process of its own, and outlasts the page that asked for it.

The web app starts such processes itself, or workers do.
"""
