/* Prints one core's multiply-add rate in GFLOP/s, with the widest vectors that this processor has. */
#include <stdio.h>
#include <time.h>

typedef float vec __attribute__((vector_size(__BIGGEST_ALIGNMENT__)));
enum { CHAINS = 12, ROUNDS = 100000000 };

int main(int count, char **words) {
    vec sums[CHAINS], factor = (vec){0} + 0.5f * count, term = factor + (float)(words != 0);
    for (int chain = 0; chain < CHAINS; chain++) sums[chain] = term * (float)chain;
    clock_t start = clock();
    for (int round = 0; round < ROUNDS; round++)
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAINS; chain++) sums[chain] = sums[chain] * factor + term;
    double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
    for (int chain = 1; chain < CHAINS; chain++) sums[0] += sums[chain];
    volatile vec kept = sums[0];
    (void)kept;
    printf("%f\n", 2e-9 * ROUNDS * CHAINS * (sizeof(vec) / sizeof(float)) / seconds);
}
