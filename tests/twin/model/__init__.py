"""The twin: modelled machines in namespaces. The manual is docs/twin.md, and twin.py the way in."""
