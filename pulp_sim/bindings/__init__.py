"""How the functions of known libraries are called, where that differs from the operators' own interface."""
