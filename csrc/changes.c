#include "changes.h"

#include <math.h>

/* EBW compares two misfits as a ratio. This much is added below the line, so that a perfect fit is not infinite. */
#define EBW_RESIDUAL 4.0

typedef struct {
    double mean[CHANGES_MAX_DIM], variance[CHANGES_MAX_DIM], precision[CHANGES_MAX_DIM];
} Gaussian;

void changes_prefix_sums(const double *frames, int64_t count, int dim, double *sums, double *squares) {
    for (int d = 0; d < dim; d++) sums[d] = squares[d] = 0;
    for (int64_t i = 0; i < count * dim; i++) {
        sums[i + dim] = sums[i] + frames[i];
        squares[i + dim] = squares[i] + frames[i] * frames[i];
    }
}

static inline double average(const double *prefix, int dim, int64_t start, int64_t end, int d, double per_frame) {
    return (prefix[end * dim + d] - prefix[start * dim + d]) * per_frame;
}

static void fit(const Sequence *s, int64_t start, int64_t end, Gaussian *gaussian) {
    double per_frame = 1.0 / (double)(end - start);
    for (int d = 0; d < s->dim; d++) {
        double mean = average(s->sums, s->dim, start, end, d, per_frame);
        gaussian->mean[d] = mean;
        gaussian->variance[d] = average(s->squares, s->dim, start, end, d, per_frame) - mean * mean + s->floor;
        gaussian->precision[d] = 1 / gaussian->variance[d];
    }
}

/* T of a span, divided by how it grows where nothing changes: n for the span's own sampling error, and
   n * n / edge for that of a Gaussian estimated from `edge` frames. */
static double misfit(const Sequence *s, int64_t start, int64_t end, const Gaussian *gaussian, int64_t edge) {
    double count = (double)(end - start), per_frame = 1 / count, total = 0;
#pragma omp simd reduction(+ : total)
    for (int d = 0; d < s->dim; d++) {
        double mean = average(s->sums, s->dim, start, end, d, per_frame);
        double variance = average(s->squares, s->dim, start, end, d, per_frame) - mean * mean + s->floor;
        double shift = mean - gaussian->mean[d];
        double stretch = (variance + shift * shift) * gaussian->precision[d] - 1;
        total += shift * shift * gaussian->precision[d] + 0.5 * stretch * stretch;
    }
    return total * count / (1 + count / (double)edge);
}

Change changes_ebw(const Sequence *s, int64_t start, int64_t end, int64_t edge) {
    Gaussian first, last;
    fit(s, start, start + edge, &first);
    fit(s, end - edge, end, &last);
    int64_t at = start + edge;
    double least = INFINITY;
    for (int64_t k = start + edge; k <= end - edge; k++) {
        double divided = misfit(s, start, k, &first, edge) + misfit(s, k, end, &last, edge);
        if (divided < least) least = divided, at = k;
    }
    /* Under the first Gaussian alone, an onset would count for far more than the offset that mirrors it. */
    double whole = sqrt(misfit(s, start, end, &first, edge) * misfit(s, start, end, &last, edge));
    return (Change){at, whole / (least + EBW_RESIDUAL)};
}

double changes_cost(const Sequence *s, int64_t start, int64_t end) {
    double count = (double)(end - start), per_frame = 1 / count, determinant = 1;
#pragma omp simd reduction(* : determinant)
    for (int d = 0; d < s->dim; d++) {
        double mean = average(s->sums, s->dim, start, end, d, per_frame);
        determinant *= average(s->squares, s->dim, start, end, d, per_frame) - mean * mean + s->floor;
    }
    return count * log(determinant);
}

Change changes_bic(const Sequence *s, int64_t start, int64_t end, int64_t edge) {
    int64_t at = start + edge;
    double least = INFINITY;
    for (int64_t k = start + edge; k <= end - edge; k++) {
        double divided = changes_cost(s, start, k) + changes_cost(s, k, end);
        if (divided < least) least = divided, at = k;
    }
    return (Change){at, changes_cost(s, start, end) - least};
}

/* The Cholesky factor of the full covariance of `count` frames. */
static void factor_covariance(const Sequence *s, int64_t start, int64_t count, const double *mean,
                              double factor[][CHANGES_MAX_DIM]) {
    double centred[CHANGES_MAX_DIM][CHANGES_MAX_WINDOW];
    for (int64_t t = 0; t < count; t++)
        for (int d = 0; d < s->dim; d++) centred[d][t] = s->frames[(start + t) * s->dim + d] - mean[d];
    for (int i = 0; i < s->dim; i++)
        for (int j = 0; j <= i; j++) {
            double value = 0;
#pragma omp simd reduction(+ : value)
            for (int64_t t = 0; t < count; t++) value += centred[i][t] * centred[j][t];
            value /= (double)count;
            for (int k = 0; k < j; k++) value -= factor[i][k] * factor[j][k];
            factor[i][j] = i == j ? sqrt(value + s->floor) : value / factor[j][j];
        }
}

/* Add `sign` times the log-likelihood of each frame of a window, under the full Gaussian of `edge` frames. */
static void add_log_likelihoods(const Sequence *s, int64_t start, int64_t count, int64_t edge_start, int64_t edge,
                                double sign, double *totals) {
    Gaussian diagonal;
    double factor[CHANGES_MAX_DIM][CHANGES_MAX_DIM], white[CHANGES_MAX_DIM][CHANGES_MAX_WINDOW];
    fit(s, edge_start, edge_start + edge, &diagonal);
    factor_covariance(s, edge_start, edge, diagonal.mean, factor);
    for (int i = 0; i < s->dim; i++) {
        double *row = white[i], scale = 1 / factor[i][i], log_scale = log(scale);
        for (int64_t t = 0; t < count; t++) row[t] = s->frames[(start + t) * s->dim + i] - diagonal.mean[i];
        for (int j = 0; j < i; j++) {
            double weight = factor[i][j];
#pragma omp simd
            for (int64_t t = 0; t < count; t++) row[t] -= weight * white[j][t];
        }
        for (int64_t t = 0; t < count; t++) {
            row[t] *= scale;
            totals[t] += sign * (log_scale - 0.5 * row[t] * row[t]);
        }
    }
}

Change changes_cusum(const Sequence *s, int64_t start, int64_t end, int64_t edge) {
    int64_t count = end - start, at = count - edge;
    double ratios[CHANGES_MAX_WINDOW] = {0}, tail = 0, largest = -INFINITY;
    add_log_likelihoods(s, start, count, start, edge, -1, ratios);
    add_log_likelihoods(s, start, count, end - edge, edge, 1, ratios);
    for (int64_t t = count - 1; t >= 0; t--) {
        tail += ratios[t];
        if (t >= edge && t <= count - edge && tail > largest) largest = tail, at = t;
    }
    /* As in EBW, both sides count: the tail must prefer the last Gaussian, and the head the first. */
    double head = largest - tail;
    return (Change){start + at, sqrt(fmax(largest, 0) * fmax(head, 0))};
}
