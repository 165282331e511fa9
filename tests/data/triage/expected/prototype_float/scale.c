float scale(float x) { return 3 * x; }
