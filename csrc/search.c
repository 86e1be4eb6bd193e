#include "search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static int emitting_slots(const kae_search *search) { return search->graph.emitting_groups * KAE_GROUP; }

static int32_t *back_row(const kae_search *search, ptrdiff_t frame) {
    return search->back + (search->head + frame) * emitting_slots(search);
}

/* Only the last emitting group has slots to spare. */
static int used_slots(const kae_graph *graph, int start_slot) {
    int group = graph->emitting_groups - 1, places = 1;
    if (start_slot / KAE_GROUP == group) places = start_slot % KAE_GROUP + 1;
    for (ptrdiff_t row = graph->first_row[group]; row < graph->first_row[group + 1]; row++)
        for (int place = places; place < KAE_GROUP; place++)
            if (graph->weight[row * KAE_GROUP + place] > -INFINITY) places = place + 1;
    return group * KAE_GROUP + places;
}

int kae_search_open(kae_search *search, int start_slot) {
    size_t slots = (size_t)search->graph.groups * KAE_GROUP, emitting = emitting_slots(search);
    kae_tokens *tokens = &search->tokens;
    tokens->score = malloc((slots + emitting) * sizeof(float));
    tokens->origin = malloc((slots + 4 * emitting) * sizeof(int32_t));
    if (!tokens->score || !tokens->origin) return KAE_NO_MEMORY;
    tokens->spare = tokens->score + slots;
    search->scratch = tokens->origin + slots;
    for (size_t slot = 0; slot < slots; slot++) {
        tokens->score[slot] = slot == (size_t)start_slot ? 0 : -INFINITY;
        tokens->origin[slot] = slot < emitting ? (int32_t)slot : 0;
    }
    tokens->start = start_slot;
    tokens->used = used_slots(&search->graph, start_slot);
    search->until_check = search->interval;
    search->kernels->follow_epsilons(&search->graph, tokens);
    return KAE_OK;
}

void kae_search_close(kae_search *search) {
    free(search->tokens.score);
    free(search->tokens.origin);
    free(search->back);
}

static int make_room(kae_search *search, int frames) {
    size_t row_bytes = emitting_slots(search) * sizeof(int32_t);
    if (search->head + search->pending + frames <= search->capacity) return KAE_OK;
    if (search->head > search->pending + frames) {
        memmove(search->back, back_row(search, 0), search->pending * row_bytes);
        search->head = 0;
        return KAE_OK;
    }
    ptrdiff_t capacity = 2 * search->capacity + frames + 64;
    int32_t *grown = realloc(search->back, capacity * row_bytes);
    if (!grown) return KAE_NO_MEMORY;
    search->back = grown;
    search->capacity = capacity;
    return KAE_OK;
}

/* The path through the first `count` pending frames, of which the last is in `slot`. */
static void trace_back(const kae_search *search, ptrdiff_t count, int32_t slot, int32_t *path) {
    for (ptrdiff_t frame = count - 1; frame >= 0; frame--) {
        path[frame] = slot;
        slot = back_row(search, frame)[slot];
    }
}

static int32_t best_slot(const kae_search *search) {
    int32_t best = 0;
    for (int32_t slot = 0; slot < search->tokens.used; slot++)
        if (search->tokens.score[slot] > search->tokens.score[best]) best = slot;
    return best;
}

static ptrdiff_t decide(kae_search *search, ptrdiff_t count, int32_t slot, int32_t *path) {
    trace_back(search, count, slot, path);
    search->head += count;
    search->pending -= count;
    return count;
}

static int take(kae_search *search, const float *scores, int frames, int columns) {
    if (make_room(search, frames)) return KAE_NO_MEMORY;
    int32_t *back = back_row(search, search->pending);
    search->pending += frames;
    return search->kernels->viterbi_steps(&search->graph, &search->tokens, scores, frames, columns, back,
                                          &search->score);
}

static int32_t leader_of(int32_t *leader, int32_t slot) {
    while (leader[slot] != slot) slot = leader[slot] = leader[leader[slot]];
    return slot;
}

/* Follows all survivors back until they meet. If they have not met within the delay, the best one decides,
 * and those that disagree with it are dropped, so that the whole path stays a path of the graph. */
static ptrdiff_t decide_what_is_due(kae_search *search, int32_t *path) {
    int emitting = search->tokens.used, count = 0;
    float *score = search->tokens.score;
    /* Line i began at slot begun[i] and has reached at[i]; lines that meet share a leader. */
    int32_t *at = search->scratch, *begun = at + emitting, *leader = begun + emitting, *visitor = leader + emitting;
    for (int32_t slot = 0; slot < emitting; slot++) {
        leader[slot] = slot;
        visitor[slot] = -1;
        if (score[slot] > -INFINITY) at[count] = begun[count] = slot, count++;
    }
    ptrdiff_t frame = search->pending - 1;
    for (; count > 1 && search->pending - 1 - frame < search->max_delay; frame--) {
        if (frame == 0) return 0;
        const int32_t *back = back_row(search, frame);
        int kept = 0;
        for (int i = 0; i < count; i++) {
            int32_t slot = back[at[i]];
            if (visitor[slot] >= 0) {
                leader[begun[i]] = visitor[slot];
            } else {
                visitor[slot] = begun[kept] = begun[i];
                at[kept++] = slot;
            }
        }
        for (int i = 0; i < kept; i++) visitor[at[i]] = -1;
        count = kept;
    }
    int winner = 0;
    if (count > 1) {
        int32_t best = leader_of(leader, best_slot(search));
        while (begun[winner] != best) winner++;
        for (int32_t slot = 0; slot < emitting; slot++)
            if (leader_of(leader, slot) != best) score[slot] = -INFINITY;
        search->kernels->follow_epsilons(&search->graph, &search->tokens);
    }
    return decide(search, frame + 1, at[winner], path);
}

ptrdiff_t kae_search_advance(kae_search *search, const float *scores, ptrdiff_t frames, int columns, int32_t *path) {
    ptrdiff_t decided = 0;
    for (ptrdiff_t t = 0, count; t < frames; t += count) {
        count = frames - t < search->until_check ? frames - t : search->until_check;
        int status = take(search, scores + t * columns, (int)count, columns);
        if (status) return status;
        /* Checks fall on fixed frames, so the path does not depend on how the scores were cut into blocks. */
        if (search->until_check -= count) continue;
        search->until_check = search->interval;
        decided += decide_what_is_due(search, path + decided);
    }
    return decided;
}

int kae_search_guess(const kae_search *search, const float *scores, ptrdiff_t frames, int columns, int32_t *path) {
    size_t slots = (size_t)search->graph.groups * KAE_GROUP, row_bytes = emitting_slots(search) * sizeof(int32_t);
    kae_search trial = {.kernels = search->kernels, .graph = search->graph, .pending = search->pending};
    trial.tokens.scale = search->tokens.scale, trial.tokens.beam = search->tokens.beam;
    trial.capacity = search->pending + frames + 1;
    trial.back = malloc(trial.capacity * row_bytes);
    int status = trial.back ? kae_search_open(&trial, search->tokens.start) : KAE_NO_MEMORY;
    if (!status) {
        memcpy(trial.tokens.score, search->tokens.score, slots * sizeof(float));
        memcpy(trial.tokens.origin, search->tokens.origin, slots * sizeof(int32_t));
        if (search->pending) memcpy(trial.back, back_row(search, 0), search->pending * row_bytes);
    }
    for (ptrdiff_t t = 0; t < frames && !status; t++) status = take(&trial, scores + t * columns, 1, columns);
    if (!status) trace_back(&trial, trial.pending, best_slot(&trial), path);
    kae_search_close(&trial);
    return status;
}

ptrdiff_t kae_search_finish(kae_search *search, int32_t *path) {
    const float *score = search->tokens.score;
    float best = -INFINITY;
    int winner = 0;
    /* If the beam has left no final state, the best unfinished path stands in. */
    for (int any_state = 0; any_state <= 1 && best == -INFINITY; any_state++)
        for (int slot = 0; slot < search->graph.groups * KAE_GROUP; slot++) {
            float total = score[slot] + (any_state ? 0 : search->graph.final[slot]);
            if (total > best) best = total, winner = slot;
        }
    search->score += best;
    return decide(search, search->pending, search->tokens.origin[winner], path);
}
