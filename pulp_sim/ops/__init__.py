"""The operators, one file for each: parameters, shapes and golden models. They know nothing of C."""
