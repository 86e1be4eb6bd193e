/* The Viterbi recursion, a group of states at a time. */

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

/* Adds the frame's scores to the first `used` slots, and prunes. A small lane uses far fewer than a group. */
INLINE float take_scores(const int32_t *column, kae_tokens *tokens, const float *scores, const int used) {
    float *restrict total = tokens->spare, *restrict score = tokens->score;
    float best = -INFINITY, scale = tokens->scale, beam = tokens->beam;
    for (int slot = 0; slot < used; slot++) total[slot] += scores[column[slot]] * scale;
    int slot = 0;
    if (used >= LANES) {
        vec top = splat(-INFINITY);
        for (; slot + LANES <= used; slot += LANES) top = vmax(load(total + slot), top);
        for (int lane = 0; lane < LANES; lane++) best = top[lane] > best ? top[lane] : best;
    }
    for (; slot < used; slot++) best = total[slot] > best ? total[slot] : best;
    for (slot = 0; slot < used; slot++) {
        float behind = total[slot] - best;
        score[slot] = behind >= -beam ? behind : -INFINITY;
    }
    return best;
}

INLINE float step(const kae_graph *graph, kae_tokens *tokens, const float *scores, int32_t *back, const int used) {
    const int groups = (used + KAE_GROUP - 1) / KAE_GROUP;
    for (int group = 0; group < groups; group++) relax(graph, tokens, group, tokens->spare, back);
    float best = take_scores(graph->column, tokens, scores, used);
    if (tokens->start >= used) tokens->score[tokens->start] = -INFINITY;
    if (graph->first_row[groups] < graph->first_row[graph->groups]) {
        for (int slot = groups * KAE_GROUP; slot < graph->groups * KAE_GROUP; slot++) tokens->score[slot] = -INFINITY;
        follow_epsilons(graph, tokens);
    }
    return best;
}

INLINE int steps(const kae_graph *graph, kae_tokens *tokens, const float *scores, int frames, int columns,
                 int32_t *back, double *score, const int used) {
    const kae_graph own_graph = *graph; /* copies stay in registers */
    kae_tokens own_tokens = *tokens;
    for (int t = 0; t < frames; t++, scores += columns, back += own_graph.emitting_groups * KAE_GROUP) {
        float best = step(&own_graph, &own_tokens, scores, back, used);
        if (!isfinite(best)) return KAE_NO_PATH;
        *score += best;
    }
    return KAE_OK;
}

static int viterbi_steps(const kae_graph *graph, kae_tokens *tokens, const float *scores, int frames, int columns,
                         int32_t *back, double *score) {
    /* A lane of one sound is common enough to be compiled apart. */
    if (tokens->used == 2) return steps(graph, tokens, scores, frames, columns, back, score, 2);
    return steps(graph, tokens, scores, frames, columns, back, score, tokens->used);
}
