"""The arguments of a call, laid out from the types in the program's DWARF."""
