#include "platform.h"

#ifdef __x86_64__
#define LANES 16
#define NAME "avx512"
#define TABLE kae_avx512
BEGIN_TARGET("avx512f,avx512dq,avx512vl,avx2,fma")
#include "build.h"
END_TARGET
#endif
