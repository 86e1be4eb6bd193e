/* The kernels' data, and the table through which one instruction set's build of them is called.
 * Kernels trust their arguments: _core.pyx checks every shape and index. Matrices are row-major. */
#ifndef KAE_KERNELS_H
#define KAE_KERNELS_H

#include <stddef.h>
#include <stdint.h>

enum { KAE_OK = 0, KAE_NO_MEMORY = -1, KAE_NO_PATH = -2 };

enum {
    KAE_BANDS = 8, /* of energy share, and of spectral flux */
    KAE_CEPSTRA = 8,
    KAE_FEATURES = 5 + 2 * KAE_BANDS + KAE_CEPSTRA,
    KAE_GROUP = 16 /* graph states that the search updates together */
};

typedef struct {
    const float *samples;
    ptrdiff_t length;
    const float *window; /* [window_size] */
    int window_size, hop, fft_size;
    const float *filters; /* [bands][fft_size / 2 + 1] */
    int bands;
} kae_signal;

typedef struct {
    float bin_hz;
    const int32_t *share_edges; /* [KAE_BANDS + 1], in bins */
    const int32_t *flux_edges;  /* [KAE_BANDS + 2]; band b runs from edge b to edge b + 2 */
    const float *dct;           /* [KAE_CEPSTRA][bands] */
    const float *lag_gain;      /* [max_lag + 2]; undoes the window's taper of the autocorrelation */
    int min_lag, max_lag;
} kae_classic;

typedef struct {
    int steps, quick_bands, sharp_bands; /* a row of powers is `steps` quick spectra, then a sharp one */
    int memory;                          /* rows in the running means; a power of two */
    float silent_power, floor, log_scale, log_offset;
} kae_levelling;

/* A Gaussian is a row [c, s0, m0, s1, m1, ...], whose weighted log2 density is c - sum((x s + m)^2). */
typedef struct {
    const float *rows;
    int count, dim;
} kae_gaussians;

/* States lie in slots, in groups: first those that take a frame, then the others in the order of their
 * epsilon arcs. Each group has rows of arcs; a row holds the arcs from one slot into that group. */
typedef struct {
    int groups, emitting_groups;
    const int32_t *first_row; /* [groups + 1] */
    const int32_t *source;    /* [rows] */
    const float *weight;      /* [rows][KAE_GROUP], log-probabilities; -inf where there is no arc */
    const int32_t *column;    /* [emitting slots] */
    const float *final;       /* [slots] */
} kae_graph;

typedef struct {
    float *score;    /* [slots] */
    int32_t *origin; /* [slots]; the emitting slot that each slot's best path last passed */
    float *spare;    /* [emitting slots] */
    float scale, beam;
    int start; /* the slot */
    int used;  /* no path reaches an emitting slot from this one on */
} kae_tokens;

typedef struct {
    const float *values;
    ptrdiff_t rows, columns, row_step, column_step;
} kae_matrix;

typedef struct {
    float momentum, square_momentum;
    float kept, pace; /* what the decay leaves of a weight, and the learning rate */
} kae_adamw;

typedef struct {
    const char *name;
    int (*band_powers)(const kae_signal *signal, float *out);
    int (*classic_features)(const kae_signal *signal, const kae_classic *classic, float *out);
    /* Scores the `chosen` frames; column j is the mixture of members[first[j]] up to members[first[j + 1]]. */
    int (*mixture_scores)(const kae_gaussians *gaussians, const int32_t *members, const int32_t *first, int columns,
                          const float *frames, const int32_t *chosen, ptrdiff_t count, float *out);
    int (*best_gaussians)(const kae_gaussians *gaussians, const float *frames, ptrdiff_t count, int32_t *out);
    /* Adds to stats[gaussian] = [occupancy, sums, sums of squares], and to the weighted log-likelihood. */
    int (*accumulate)(const kae_gaussians *gaussians, const float *frames, const float *weights, ptrdiff_t count,
                      double *stats, double *log_likelihood);
    void (*follow_epsilons)(const kae_graph *graph, kae_tokens *tokens);
    /* Each frame gets a row of `back`. Its best score is subtracted from all, and added to `score`. */
    int (*viterbi_steps)(const kae_graph *graph, kae_tokens *tokens, const float *scores, int frames, int columns,
                         int32_t *back, double *score);
    /* Each row's sum of products with the weights, times `scale`. */
    void (*byte_dots)(const int8_t *rows, ptrdiff_t count, int width, const int16_t *weights, float scale, float *out);
    /* Writes `quick` and `sharp` as [2][time][band]. */
    int (*network_planes)(const kae_levelling *how, const float *powers, ptrdiff_t rows, float *quick, float *sharp);
    /* `biases`, one for each column, may be NULL. */
    int (*multiply)(const kae_matrix *left, const kae_matrix *right, const float *biases, float *out);
    /* Standardises the chosen rows, which are in half precision, and adds a row of noise to each. */
    void (*noisy_rows)(const uint16_t *halves, ptrdiff_t width, const int32_t *chosen, ptrdiff_t count,
                       const float *mean, const float *scale, const float *noise, float *out);
    void (*adamw_step)(const kae_adamw *how, const float *slopes, ptrdiff_t count, float *means, float *squares,
                       float *weights);
    /* Whether all channels are zero, or correlate with the first and have over `least_share` of any other's power. */
    int (*is_narrow)(const float *samples, int channels, ptrdiff_t stride, int count, float correlation,
                     float least_share);
} kae_kernels;

/* The builds that this processor can run, fastest first; NULL past the last. */
const kae_kernels *kae_available_kernels(int index);

/* Whether the processor's quickest sums of 8-bit products cannot overflow, as they can on x86 without VNNI. */
int kae_sums_bytes_exactly(void);

/* Posteriors of one sequence, which may end in any state. Adds expected transitions to `counts`. */
int kae_forward_backward(const float *scores, ptrdiff_t frames, int states, const double *initial,
                         const double *transitions, float *posteriors, double *counts, double *log_likelihood);

#endif
