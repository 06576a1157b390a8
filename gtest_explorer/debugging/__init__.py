"""Hands one case to gdb, lldb, VS Code or an editor."""
