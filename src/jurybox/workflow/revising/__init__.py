"""Change a project one part at a time, as a form does. An edit made elsewhere is never silently lost."""
