"""The RQt panels, which are clients of the node.

Imports point one way: plugins -> explorer/, runs/ -> panel -> link/ -> widgets/ -> qt.
"""
