#include "kernels.h"

extern const kae_kernels kae_avx512, kae_avx2, kae_portable;

const kae_kernels *kae_available_kernels(int index) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
            __builtin_cpu_supports("avx512vl") && index-- == 0)
            return &kae_avx512;
        if (index-- == 0) return &kae_avx2;
    }
#endif
    return index == 0 ? &kae_portable : NULL;
}

int kae_sums_bytes_exactly(void) {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512vnni") != 0;
#else
    return 1;
#endif
}
