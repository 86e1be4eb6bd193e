/* What every build needs first. Pragmas select an instruction set for one file, so that the rest of the
 * module runs on any processor of the architecture. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define PRAGMA(words) _Pragma(#words)
#ifdef __clang__
#define BEGIN_TARGET(features) PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#else
#define BEGIN_TARGET(features) PRAGMA(GCC push_options) PRAGMA(GCC target(features))
#define END_TARGET PRAGMA(GCC pop_options)
#endif
