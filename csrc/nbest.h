/* The N best distinct sequences of effects through a graph, each with its best path. Nothing is pruned by a beam.
 *
 * Every state keeps its best tokens with distinct histories. That loses nothing: if N other histories beat a token in
 * some state, then with the token's own future they give N distinct sequences that beat its sequence.
 *
 * A pass backwards gives each state's best future. So a full list proves a total that N sequences reach, and a token
 * that cannot reach it is dropped, which also loses nothing.
 */
#ifndef KAE_NBEST_H
#define KAE_NBEST_H

#include <stddef.h>
#include <stdint.h>

enum { NBEST_NO_MEMORY = -1 };

/* States that take a frame come first, then the start. An arc into any later state comes from an earlier one. */
typedef struct {
    int32_t states, emitting;
    const int32_t *first_arc; /* [states + 1]: the arcs into each state */
    const int32_t *source;    /* [arc] */
    const double *weight;
    const int32_t *column; /* [emitting] */
    const int32_t *effect; /* [emitting]; negative in a background */
    const double *final;   /* [states] */
} nbest_graph;

/* Fills `paths` [n][frames] with columns and `totals` [n], best first. Gives how many there are, or an error. */
int nbest_search(const nbest_graph *graph, const float *scores, int32_t frames, int32_t columns, double scale, int n,
                 int32_t *paths, double *totals);

#endif
