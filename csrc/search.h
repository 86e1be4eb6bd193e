/* Viterbi beam search that hands out the path as it becomes certain. */
#ifndef KAE_SEARCH_H
#define KAE_SEARCH_H

#include "kernels.h"

typedef struct {
    const kae_kernels *kernels;
    kae_graph graph;
    kae_tokens tokens;
    ptrdiff_t max_delay; /* frames that may stay undecided after a check */
    int interval;        /* frames between checks */
    int until_check;
    ptrdiff_t pending;
    double score;  /* of the best path so far */
    int32_t *back; /* [capacity][emitting slots]; the pending frames' rows begin at `head` */
    ptrdiff_t capacity, head;
    int32_t *scratch;
} kae_search;

/* The caller zeroes the struct, then fills in kernels, graph, tokens.scale, tokens.beam, max_delay and interval. */
int kae_search_open(kae_search *search, int start_slot);
void kae_search_close(kae_search *search);

/* These write the slots of newly decided frames to `path`, and return their count or an error.
 * `path` needs room for the pending frames and the new ones. */
ptrdiff_t kae_search_advance(kae_search *search, const float *scores, ptrdiff_t frames, int columns, int32_t *path);
ptrdiff_t kae_search_finish(kae_search *search, int32_t *path);

/* Writes the slots of the pending frames and of these, on the path that would be best. The search stays as it is. */
int kae_search_guess(const kae_search *search, const float *scores, ptrdiff_t frames, int columns, int32_t *path);

#endif
