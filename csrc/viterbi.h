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
    vec top = splat(-INFINITY);
    for (int slot = 0; slot < emitting; slot += LANES) {
        vec acoustic = {0};
#pragma GCC unroll 16
        for (int lane = 0; lane < LANES; lane++) acoustic[lane] = scores[graph->column[slot + lane]];
        vec total = load(tokens->spare + slot) + acoustic * tokens->scale;
        memcpy(tokens->spare + slot, &total, sizeof total);
        top = vmax(total, top);
    }
    float best = top[0];
    for (int lane = 1; lane < LANES; lane++) best = top[lane] > best ? top[lane] : best;
    for (int slot = 0; slot < emitting; slot += LANES) {
        vec behind = load(tokens->spare + slot) - best;
        behind = choose(behind >= -tokens->beam, behind, splat(-INFINITY));
        memcpy(tokens->score + slot, &behind, sizeof behind);
    }
    for (int slot = emitting; slot < graph->groups * KAE_GROUP; slot++) tokens->score[slot] = -INFINITY;
    follow_epsilons(graph, tokens);
    return best;
}
