/* Searches for change points in a sequence of feature frames. The binding checks every shape and index. */
#ifndef KAE_CHANGES_H
#define KAE_CHANGES_H

#include <stdint.h>

/* Small enough for Gaussians to live on the stack, and for a product of variances to fit a double. */
#define CHANGES_MAX_DIM 32
#define CHANGES_MAX_WINDOW 256

typedef struct {
    const double *frames;  /* [count][dim] */
    const double *sums;    /* [count + 1][dim]: row t is the sum of the frames before t */
    const double *squares; /* the same for their squares */
    int dim;
    double floor; /* added to every variance, as if each frame carried that much noise */
} Sequence;

/* A cut goes before frame `at`. */
typedef struct {
    int64_t at;
    double strength;
} Change;

void changes_prefix_sums(const double *frames, int64_t count, int dim, double *sums, double *squares);

/* Each finds the best cut of frames start..end that leaves at least `edge` frames on either side. */
Change changes_ebw(const Sequence *sequence, int64_t start, int64_t end, int64_t edge);
Change changes_bic(const Sequence *sequence, int64_t start, int64_t end, int64_t edge);
Change changes_cusum(const Sequence *sequence, int64_t start, int64_t end, int64_t edge);

/* Twice the negative log-likelihood of a span under its own diagonal Gaussian, up to a constant per frame. */
double changes_cost(const Sequence *sequence, int64_t start, int64_t end);

#endif
