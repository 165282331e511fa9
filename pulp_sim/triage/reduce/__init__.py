"""Cuts a miscompiled program down to a small one for a compiler bug report."""
