int first(const float *x) { return (int)x[0]; }
