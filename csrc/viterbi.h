/* One frame of the Viterbi recursion, a group of states at a time. */

enum { PARTS = KAE_GROUP / LANES };

/* The best way into each state of a group, and the origin of that way. */
INLINE void relax(const kae_graph *graph, const kae_tokens *tokens, int group, float *score, int32_t *origin) {
    vec best[PARTS];
    ivec from[PARTS];
    for (int p = 0; p < PARTS; p++) best[p] = splat(-INFINITY), from[p] = isplat(0);
    for (ptrdiff_t row = graph->first_row[group]; row < graph->first_row[group + 1]; row++) {
        int32_t source = graph->source[row];
#pragma GCC unroll 4
        for (int p = 0; p < PARTS; p++) {
            vec tried = load(graph->weight + row * KAE_GROUP + p * LANES) + tokens->score[source];
            from[p] = ichoose(tried > best[p], isplat(tokens->origin[source]), from[p]);
            best[p] = vmax(tried, best[p]);
        }
    }
    memcpy(score + group * KAE_GROUP, best, sizeof best);
    memcpy(origin + group * KAE_GROUP, from, sizeof from);
}

static void follow_epsilons(const kae_graph *graph, kae_tokens *tokens) {
    for (int group = graph->emitting_groups; group < graph->groups; group++)
        if (graph->first_row[group] < graph->first_row[group + 1])
            relax(graph, tokens, group, tokens->score, tokens->origin);
}

static float viterbi_step(const kae_graph *graph, kae_tokens *tokens, const float *scores, int32_t *back) {
    int emitting = graph->emitting_groups * KAE_GROUP;
    for (int group = 0; group < graph->emitting_groups; group++) relax(graph, tokens, group, tokens->spare, back);
    /* Plain loops over the slots in use, which for a small lane are far fewer than a group. */
    const int used = tokens->used;
    const int32_t *column = graph->column;
    float *restrict total = tokens->spare, *score = tokens->score;
    float best = -INFINITY, scale = tokens->scale, beam = tokens->beam;
#pragma omp simd reduction(max : best)
    for (int slot = 0; slot < used; slot++) {
        total[slot] += scores[column[slot]] * scale;
        best = total[slot] > best ? total[slot] : best;
    }
#pragma omp simd
    for (int slot = 0; slot < used; slot++) score[slot] = total[slot] - best >= -beam ? total[slot] - best : -INFINITY;
    const vec none = splat(-INFINITY);
    for (int slot = emitting; slot < graph->groups * KAE_GROUP; slot += LANES) memcpy(score + slot, &none, sizeof none);
    follow_epsilons(graph, tokens);
    return best;
}
