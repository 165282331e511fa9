"""The verb that tells a miscompile from a fault in the source."""
