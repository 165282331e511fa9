"""The operators, one file for each: shapes, golden models and error bounds. They need only numpy."""
