"""Plain data that every layer shares: targets, cases, arguments, element types and places in the source."""
