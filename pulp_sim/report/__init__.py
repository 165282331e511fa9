"""Text, JSON, JUnit and pictures: the only code that prints."""
