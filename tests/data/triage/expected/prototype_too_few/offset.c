int offset(int row, int width, int column) { return row * width + column + 1; }
