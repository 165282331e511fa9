/* The matrix-vector product and its gradients, in float32 and float64. The cores have no double-precision
 * FPU, so float64 is slow. */
#include "../common/share.h"
#include "../kernels.h"

#define REAL float
#define NAMED(function) function##_float32
#include "mv_template.h"
#undef REAL
#undef NAMED

#if __SIZEOF_DOUBLE__ == 8 /* with PULP's GCC 5.4, double is another name for float */
#define REAL double
#define NAMED(function) function##_float64
#include "mv_template.h"
#endif
