int is_negative(signed char x) { return x < 0; }
