#include "nbest.h"

#include <math.h>
#include <stdlib.h>

/* Between frames, up to three tokens that differ may yet become one sequence: on entering the effect E, those that are
 * "h E" and still in E, "h" after a background, and "h" after its last effect. So such states keep three times N. */
enum { MERGING = 3, NONE = -1 };
#define MOST_FUTURES (1 << 23) /* frames times states; a longer search does without them */
#define ROUNDING 1e-8          /* the share by which the same scores, summed in another order, may differ */

typedef struct {
    double score;
    uint64_t history; /* a hash of the effects so far */
    int32_t effect;   /* of the last frame */
    int32_t step;     /* the last one of its path */
} token;

/* A path is a chain of the frames at which its column changes. */
typedef struct {
    int32_t column, frame, previous, moved_to;
} step;

typedef struct {
    token *tokens;
    int count, room;
    double least; /* that a token must beat */
} list;

typedef struct {
    step *steps;
    size_t count, room;
} trail;

static uint64_t extended(uint64_t history, int32_t effect) {
    uint64_t mixed = history + ((uint64_t)effect + 1) * 0x9E3779B97F4A7C15u;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9u;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBu;
    return mixed ^ mixed >> 31;
}

static int would_enter(const list *to, double score) {
    return score > (to->count == to->room ? to->tokens[to->count - 1].score : to->least);
}

static int are_rivals(const token *a, const token *b) { return a->history == b->history && a->effect == b->effect; }

/* The place of the token with the same history, or else the count. Neighbouring states rank the histories much alike,
 * so its rank where it comes from is a good guess. */
static inline int place_of_rival(const list *to, const token *offered, int guess) {
    if (guess < to->count && are_rivals(&to->tokens[guess], offered)) return guess;
    int at = 0;
    while (at < to->count && !are_rivals(&to->tokens[at], offered)) at++;
    return at;
}

/* Puts in order a token that would enter, in the place of a worse one with its history, or else of the worst. */
static inline void offer(list *to, token offered, int guess) {
    int at = place_of_rival(to, &offered, guess);
    if (at < to->count && to->tokens[at].score >= offered.score) return;
    if (at == to->room) at--;
    else if (at == to->count) to->count++;
    for (; at > 0 && to->tokens[at - 1].score < offered.score; at--) to->tokens[at] = to->tokens[at - 1];
    to->tokens[at] = offered;
}

static double best_over(const nbest_graph *graph, const list *lists, int32_t arc) {
    const list *from = &lists[graph->source[arc]];
    return from->count ? from->tokens[0].score + graph->weight[arc] : -INFINITY;
}

static inline void follow(const nbest_graph *graph, const list *lists, int32_t arc, int32_t state, list *to) {
    const list from = lists[graph->source[arc]];
    const double weight = graph->weight[arc];
    const int emits = state < graph->emitting;
    const int32_t effect = emits ? graph->effect[state] : NONE;
    if (!to->count && emits && graph->source[arc] < graph->emitting && graph->effect[graph->source[arc]] == effect) {
        /* Within one effect, tokens keep their histories and their order. */
        for (; to->count < from.count && would_enter(to, from.tokens[to->count].score + weight); to->count++) {
            to->tokens[to->count] = from.tokens[to->count];
            to->tokens[to->count].score += weight;
        }
        return;
    }
    for (int i = 0; i < from.count && would_enter(to, from.tokens[i].score + weight); i++) {
        token moved = from.tokens[i];
        moved.score += weight;
        if (emits && effect != moved.effect) {
            if (effect >= 0) moved.history = extended(moved.history, effect);
            moved.effect = effect;
        }
        offer(to, moved, i);
    }
}

/* The best arc goes first, so that the tokens of the others seldom move any. */
static void gather(const nbest_graph *graph, const list *lists, int32_t state, double least, list *to) {
    const int32_t first = graph->first_arc[state], end = graph->first_arc[state + 1];
    int32_t leader = first;
    double best = -INFINITY;
    for (int32_t arc = first; arc < end; arc++) {
        double score = best_over(graph, lists, arc);
        leader = score > best ? arc : leader;
        best = score > best ? score : best;
    }
    list own = {to->tokens, 0, to->room, least}; /* a copy stays in registers */
    if (best > least) follow(graph, lists, leader, state, &own);
    for (int32_t arc = first; arc < end && own.count; arc++)
        if (arc != leader) follow(graph, lists, arc, state, &own);
    to->count = own.count;
}

static void follow_epsilons(const nbest_graph *graph, list *lists) {
    for (int32_t state = graph->emitting + 1; state < graph->states; state++)
        gather(graph, lists, state, -INFINITY, &lists[state]);
}

/* Makes room for `needed` more steps: drops those that no token leads back to, and grows if that frees too few. */
static int make_room(trail *trail, size_t needed, list *lists, int32_t states) {
    if (trail->count + needed <= trail->room) return 0;
    step *steps = trail->steps;
    for (size_t i = 0; i < trail->count; i++) steps[i].moved_to = NONE;
    for (int32_t state = 0; state < states; state++)
        for (int i = 0; i < lists[state].count; i++)
            for (int32_t at = lists[state].tokens[i].step; at != NONE && steps[at].moved_to; at = steps[at].previous)
                steps[at].moved_to = 0;
    int32_t kept = 0;
    for (size_t i = 0; i < trail->count; i++) {
        if (steps[i].moved_to == NONE) continue;
        steps[i].moved_to = kept++;
        if (steps[i].previous != NONE) steps[i].previous = steps[steps[i].previous].moved_to;
    }
    for (int32_t state = 0; state < states; state++)
        for (token *live = lists[state].tokens; live < lists[state].tokens + lists[state].count; live++)
            if (live->step != NONE) live->step = steps[live->step].moved_to;
    for (size_t i = 0; i < trail->count; i++)
        if (steps[i].moved_to != NONE) steps[steps[i].moved_to] = steps[i];
    trail->count = kept;
    if (4 * (kept + needed) <= trail->room) return 0;
    trail->room = 8 * (kept + needed);
    steps = trail->room <= INT32_MAX ? realloc(steps, trail->room * sizeof(step)) : NULL;
    if (!steps) return NBEST_NO_MEMORY;
    trail->steps = steps;
    return 0;
}

static void take_frame(list *tokens, trail *trail, int32_t column, int32_t frame, double score) {
    if (!isfinite(score)) tokens->count = 0;
    for (token *live = tokens->tokens; live < tokens->tokens + tokens->count; live++) {
        live->score += score;
        if (live->step != NONE && trail->steps[live->step].column == column) continue;
        trail->steps[trail->count] = (step){column, frame, live->step, NONE};
        live->step = (int32_t)trail->count++;
    }
}

static void choose_ends(const nbest_graph *graph, const list *lists, list *best) {
    for (int32_t state = 0; state < graph->states; state++)
        for (int i = 0; i < lists[state].count; i++) {
            token ended = lists[state].tokens[i];
            ended.score += graph->final[state];
            ended.effect = NONE;
            if (would_enter(best, ended.score)) offer(best, ended, 0);
        }
}

static void pass_back(const nbest_graph *graph, int32_t state, double future, double *futures) {
    for (int32_t arc = graph->first_arc[state]; arc < graph->first_arc[state + 1]; arc++) {
        double tried = future + graph->weight[arc], *known = &futures[graph->source[arc]];
        *known = tried > *known ? tried : *known;
    }
}

/* As [frame][state]: the most that a token can still gain, this frame's score included. NULL if there is no room. */
static double *best_futures(const nbest_graph *graph, const float *scores, int32_t frames, int32_t columns,
                            double scale) {
    size_t states = graph->states;
    double *futures = frames * states <= MOST_FUTURES ? malloc(frames * states * sizeof(double)) : NULL;
    for (int32_t frame = frames - 1; futures && frame >= 0; frame--) {
        double *row = futures + frame * states;
        for (size_t state = 0; state < states; state++)
            row[state] = frame == frames - 1 ? graph->final[state] : -INFINITY;
        for (int32_t state = 0; state < graph->emitting && frame < frames - 1; state++)
            pass_back(graph, state, row[states + state], row);
        for (int32_t state = graph->states - 1; state > graph->emitting; state--)
            pass_back(graph, state, row[state], row);
        for (int32_t state = 0; state < graph->emitting; state++) {
            double score = scale * scores[(size_t)frame * columns + graph->column[state]];
            row[state] = isfinite(score) ? row[state] + score : -INFINITY;
        }
    }
    return futures;
}

/* Gathers each emitting state's tokens for a frame. `assured` is a total that N sequences are known to reach. */
static void gather_all(const nbest_graph *graph, const list *lists, const double *futures, double *assured,
                       list *next) {
    for (int32_t state = 0; state < graph->emitting; state++) {
        double future = futures ? futures[state] : 0;
        list *to = &next[state];
        gather(graph, lists, state, future > -INFINITY ? *assured - future : INFINITY, to);
        if (!futures || to->count < to->room) continue;
        double last = to->tokens[to->count - 1].score;
        double total = last + future - ROUNDING * (1 + fabs(last) + fabs(future));
        *assured = total > *assured ? total : *assured;
    }
}

int nbest_search(const nbest_graph *graph, const float *scores, int32_t frames, int32_t columns, double scale, int n,
                 int32_t *paths, double *totals) {
    /* After the states' lists come one for each emitting state's next frame, and one for the result. */
    size_t count = (size_t)graph->states + graph->emitting + 1, silent = graph->states - graph->emitting;
    list *lists = malloc(count * sizeof(list));
    token *pool = malloc((count + (MERGING - 1) * silent) * n * sizeof(token)), *unused = pool;
    double *futures = best_futures(graph, scores, frames, columns, scale), assured = -INFINITY;
    trail trail = {0};
    int found = NBEST_NO_MEMORY;
    if (!lists || !pool) goto done;
    for (size_t i = 0; i < count; unused += lists[i++].room)
        lists[i] = (list){unused, 0, i >= (size_t)graph->emitting && i < (size_t)graph->states ? MERGING * n : n,
                          -INFINITY};
    list *start = &lists[graph->emitting], *next = &lists[graph->states], *best = &lists[count - 1];
    offer(start, (token){0, 0, NONE, NONE}, 0);
    follow_epsilons(graph, lists);
    for (int32_t frame = 0; frame < frames; frame++) {
        if (make_room(&trail, (size_t)graph->emitting * n, lists, graph->states)) goto done;
        gather_all(graph, lists, futures ? futures + (size_t)frame * graph->states : NULL, &assured, next);
        for (int32_t state = 0; state < graph->emitting; state++) {
            list spare = lists[state];
            int32_t column = graph->column[state];
            lists[state] = next[state];
            next[state] = spare;
            take_frame(&lists[state], &trail, column, frame, scale * scores[(size_t)frame * columns + column]);
        }
        start->count = 0;
        follow_epsilons(graph, lists);
    }
    choose_ends(graph, lists, best);
    for (found = 0; found < best->count; found++) {
        totals[found] = best->tokens[found].score;
        for (int32_t frame = frames - 1, at = best->tokens[found].step; frame >= 0; frame--) {
            paths[(size_t)found * frames + frame] = trail.steps[at].column;
            if (trail.steps[at].frame == frame) at = trail.steps[at].previous;
        }
    }
done:
    free(trail.steps);
    free(futures);
    free(pool);
    free(lists);
    return found;
}
