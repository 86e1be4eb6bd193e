#include "platform.h"

#ifdef __x86_64__
#define LANES 8
#define NAME "avx2"
#define TABLE kae_avx2
BEGIN_TARGET("avx2,fma")
#include "build.h"
END_TARGET
#endif
