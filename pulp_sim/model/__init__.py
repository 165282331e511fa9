"""Plain data that every layer shares: targets, cases, arguments, findings and results."""
