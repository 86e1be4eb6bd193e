/* Four lanes become SSE2 on x86-64 and NEON on Arm. */
#include "platform.h"

#define LANES 4
#define NAME "portable"
#define TABLE kae_portable
#include "build.h"
