/* Arithmetic on LANES floats at once. The including file picks LANES and the instruction set. */
#define INLINE static inline __attribute__((always_inline))

typedef float vec __attribute__((vector_size(4 * LANES)));
typedef int32_t ivec __attribute__((vector_size(4 * LANES)));

#define LN2 0.69314718056f

INLINE vec splat(float value) { return value - (vec){0}; }
INLINE ivec isplat(int32_t value) { return value + (ivec){0}; }
INLINE ivec ichoose(ivec mask, ivec yes, ivec no) { return (mask & yes) | (~mask & no); }
INLINE vec choose(ivec mask, vec yes, vec no) { return (vec)ichoose(mask, (ivec)yes, (ivec)no); }
INLINE vec vabs(vec x) { return (vec)((ivec)x & INT32_MAX); }

INLINE vec load(const float *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

/* These two touch at most `count` floats; the lanes beyond are 0. */
INLINE vec load_some(const float *from, int count) {
    if (__builtin_expect(count >= LANES, 1)) return load(from);
    float some[LANES] = {0};
    memcpy(some, from, count * sizeof(float));
    return load(some);
}

INLINE void store_some(float *to, vec value, int count) {
    if (__builtin_expect(count >= LANES, 1)) memcpy(to, &value, sizeof value);
    else {
        vec copy = value; /* keeps `value` itself in a register */
        memcpy(to, &copy, count * sizeof(float));
    }
}

/* Gives `b` where either is NaN. */
INLINE vec vmax(vec a, vec b) {
#if LANES == 16
    return _mm512_max_ps(a, b);
#elif LANES == 8
    return _mm256_max_ps(a, b);
#else
    return choose(a > b, a, b);
#endif
}

/* The lanes of the lower or upper halves of two vectors, taken in turn. */
#define ZIP2(at) at, at + LANES, at + 1, at + 1 + LANES
#define ZIP4(at) ZIP2(at), ZIP2(at + 2)
#if LANES == 16
#define ZIP(at) ZIP4(at), ZIP4(at + 4)
#elif LANES == 8
#define ZIP(at) ZIP4(at)
#else
#define ZIP(at) ZIP2(at)
#endif
#ifdef __clang__
#define INTERLEAVE(a, b, at) __builtin_shufflevector(a, b, ZIP(at))
#else
#define INTERLEAVE(a, b, at) __builtin_shuffle(a, b, (ivec){ZIP(at)})
#endif

INLINE void transpose(vec rows[LANES]) {
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        vec next[LANES];
#pragma GCC unroll 8
        for (int i = 0; i < LANES / 2; i++) {
            next[2 * i] = INTERLEAVE(rows[i], rows[i + LANES / 2], 0);
            next[2 * i + 1] = INTERLEAVE(rows[i], rows[i + LANES / 2], LANES / 2);
        }
#pragma GCC unroll 16
        for (int i = 0; i < LANES; i++) rows[i] = next[i];
    }
}

INLINE vec vsqrt(vec x) {
    for (int lane = 0; lane < LANES; lane++) x[lane] = sqrtf(x[lane]);
    return x;
}

/* For x <= 0, within 4e-6. It stops at 2^-60, so that products with it are never denormal. */
INLINE vec vexp2(vec x) {
    const float rounder = 12582912.0f; /* 1.5 * 2^23 leaves the nearest integer in the low bits */
    x = vmax(x, splat(-60.0f));
    vec shifted = x + rounder, f = x - (shifted - rounder);
    vec power = 1.0f + f * (0.69312419f + f * (0.24022099f + f * (0.05590643f + f * 0.00958285f)));
    return (vec)((ivec)power + ((ivec)shifted - (ivec)splat(rounder)) * (1 << 23));
}

/* For positive normal x. Splits off a power of two, then sums the series of 2 atanh. */
INLINE vec vlog(vec x) {
    ivec exponent = ((ivec)x - (ivec)splat(0.70710678f)) >> 23;
    vec mantissa = (vec)((ivec)x - exponent * (1 << 23));
    vec t = (mantissa - 1.0f) / (mantissa + 1.0f), t2 = t * t;
    vec series = t * (2.0f + t2 * (2.0f / 3 + t2 * (2.0f / 5 + t2 * (2.0f / 7))));
    return series + __builtin_convertvector(exponent, vec) * LN2;
}

INLINE vec *new_vectors(size_t count) { return aligned_alloc(sizeof(vec), (count + 1) * sizeof(vec)); }

INLINE ptrdiff_t smaller(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
