/* Diagonal Gaussian mixtures. Frames lie across the lanes and each Gaussian is broadcast, so any list of
 * Gaussians costs only its own length, and log-sum-exp needs no sum across lanes. */

enum {
    TILE_VECTORS = LANES == 8 ? 4 : 2,
    TILE = TILE_VECTORS * LANES,   /* frames scored together */
    BATCH = LANES == 16 ? 8 : 4,   /* the most Gaussians scored together: as many as the registers hold */
    DENSITY_SLACK = 64,            /* finished densities that may lie before those in use */
    TILES_PER_FLUSH = 16           /* how long statistics stay in single precision */
};
#define LEAST_WEIGHT 1e-6f /* frames that weigh less are not accumulated */
#define LEAST_DENSITY -1e30f

INLINE int batch_for(int vectors) { return vectors > 2 ? BATCH / 2 : BATCH; }

/* Transposes frames into x[dim][TILE_VECTORS]. Spare lanes repeat the last frame. */
static void load_tile(vec *x, const float *frames, int dim, const int32_t *chosen, int count) {
    for (int i = 0; i < TILE; i++) {
        const float *frame = frames + (size_t)chosen[i < count ? i : count - 1] * dim;
        for (int d = 0; d < dim; d++) ((float *)x)[d * TILE + i] = frame[d];
    }
}

/* Leaves a batch's log2 densities in density[member][TILE_VECTORS]. Past `count`, the last one repeats. */
INLINE void score_batch(const kae_gaussians *gaussians, const int32_t *members, int count, const int vectors,
                        const vec *x, vec *density) {
    const float *row[BATCH];
    vec sum[BATCH][TILE_VECTORS];
    int dim = gaussians->dim;
#pragma GCC unroll 8
    for (int g = 0; g < batch_for(vectors); g++) {
        row[g] = gaussians->rows + (size_t)members[g < count ? g : count - 1] * (2 * dim + 1);
        for (int v = 0; v < vectors; v++) sum[g][v] = splat(row[g][0]);
    }
    for (ptrdiff_t d = 0; d < dim; d++)
#pragma GCC unroll 8
        for (int g = 0; g < batch_for(vectors); g++)
            for (int v = 0; v < vectors; v++) {
                vec distance = x[d * TILE_VECTORS + v] * row[g][2 * d + 1] + row[g][2 * d + 2];
                sum[g][v] -= distance * distance;
            }
#pragma GCC unroll 8
    for (int g = 0; g < batch_for(vectors); g++)
        for (int v = 0; v < vectors; v++) density[g * TILE_VECTORS + v] = sum[g][v];
}

INLINE vec highest(const vec *density, int count) {
    vec top = splat(LEAST_DENSITY);
    for (int g = 0; g < count; g++) top = vmax(density[g * TILE_VECTORS], top);
    return top;
}

/* Turns log2 densities into densities relative to `top`, and returns their sum. */
INLINE vec exponentiate(vec *density, int count, vec top) {
    vec sum = {0};
    for (int g = 0; g < count; g++) sum += density[g * TILE_VECTORS] = vexp2(density[g * TILE_VECTORS] - top);
    return sum;
}

/* A mixture's score from its log2 densities. The vectors share the loops, which are short. */
INLINE void log_sum(const vec *density, int count, const int vectors, vec *score) {
    vec top[TILE_VECTORS], sum[TILE_VECTORS];
    for (int v = 0; v < vectors; v++) top[v] = splat(LEAST_DENSITY), sum[v] = splat(0);
    for (int g = 0; g < count; g++)
        for (int v = 0; v < vectors; v++) top[v] = vmax(density[g * TILE_VECTORS + v], top[v]);
    for (int g = 0; g < count; g++)
        for (int v = 0; v < vectors; v++) sum[v] += vexp2(density[g * TILE_VECTORS + v] - top[v]);
    for (int v = 0; v < vectors; v++) score[v] = top[v] * LN2 + vlog(sum[v]);
}

INLINE void score_tile(const kae_gaussians *gaussians, const int32_t *members, const int32_t *first, int columns,
                       const int vectors, const vec *x, vec *density, vec *scores) {
    /* Batches run across the columns' ends, so that short lists fill them too. density[0] is member `base`. */
    int base = first[0], scored = base;
    for (int j = 0; j < columns; j++) {
        if (scored == first[j]) base = scored;
        if (first[j] - base > DENSITY_SLACK) {
            memmove(density, density + (first[j] - base) * TILE_VECTORS, BATCH * TILE_VECTORS * sizeof(vec));
            base = first[j];
        }
        for (; scored < first[j + 1]; scored += batch_for(vectors))
            score_batch(gaussians, members + scored, first[columns] - scored, vectors, x,
                        density + (scored - base) * TILE_VECTORS);
        const vec *own = density + (first[j] - base) * TILE_VECTORS;
        log_sum(own, first[j + 1] - first[j], vectors, scores + j * TILE_VECTORS);
    }
}

static int mixture_scores(const kae_gaussians *gaussians, const int32_t *members, const int32_t *first, int columns,
                          const float *frames, const int32_t *chosen, ptrdiff_t count, float *out) {
    int widest = 0;
    for (int j = 0; j < columns; j++) widest = first[j + 1] - first[j] > widest ? first[j + 1] - first[j] : widest;
    widest += DENSITY_SLACK + BATCH;
    vec *x = new_vectors(((size_t)gaussians->dim + widest + columns) * TILE_VECTORS);
    if (!x) return KAE_NO_MEMORY;
    vec *density = x + gaussians->dim * TILE_VECTORS, *scores = density + (size_t)widest * TILE_VECTORS;
    for (ptrdiff_t start = 0; start < count; start += TILE) {
        int size = (int)smaller(TILE, count - start);
        load_tile(x, frames, gaussians->dim, chosen + start, size);
        if (size > 2 * LANES)
            score_tile(gaussians, members, first, columns, TILE_VECTORS, x, density, scores);
        else if (size > LANES)
            score_tile(gaussians, members, first, columns, 2, x, density, scores);
        else
            score_tile(gaussians, members, first, columns, 1, x, density, scores);
        for (int i = 0; i < size; i++) {
            float *row = out + (size_t)chosen[start + i] * columns;
            for (int j = 0; j < columns; j++) row[j] = ((float *)scores)[j * TILE + i];
        }
    }
    free(x);
    return KAE_OK;
}

/* Room for scoring tiles with every Gaussian. */
typedef struct {
    vec *x, *density, *extra;
    int32_t *all;
} tile_space;

static int open_tile_space(tile_space *space, const kae_gaussians *gaussians, size_t extra) {
    size_t count = gaussians->count;
    space->x = new_vectors((gaussians->dim + count + BATCH) * TILE_VECTORS + extra + count / LANES + 1);
    if (!space->x) return KAE_NO_MEMORY;
    space->density = space->x + gaussians->dim * TILE_VECTORS;
    space->extra = space->density + (count + BATCH) * TILE_VECTORS;
    space->all = (int32_t *)(space->extra + extra);
    for (size_t g = 0; g < count; g++) space->all[g] = (int32_t)g;
    return KAE_OK;
}

static void score_all(const kae_gaussians *gaussians, const float *frames, const int32_t *chosen, int size,
                      tile_space *space, vec *top) {
    load_tile(space->x, frames, gaussians->dim, chosen, size);
    for (int g = 0; g < gaussians->count; g += batch_for(TILE_VECTORS))
        score_batch(gaussians, space->all + g, gaussians->count - g, TILE_VECTORS, space->x,
                    space->density + g * TILE_VECTORS);
    for (int v = 0; v < TILE_VECTORS; v++) top[v] = highest(space->density + v, gaussians->count);
}

static int best_gaussians(const kae_gaussians *gaussians, const float *frames, ptrdiff_t count, int32_t *out) {
    tile_space space;
    if (open_tile_space(&space, gaussians, 0)) return KAE_NO_MEMORY;
    for (ptrdiff_t start = 0; start < count; start += TILE) {
        int32_t chosen[TILE], size = (int32_t)smaller(TILE, count - start);
        for (int i = 0; i < size; i++) chosen[i] = (int32_t)start + i;
        vec top[TILE_VECTORS];
        ivec best[TILE_VECTORS] = {{0}};
        score_all(gaussians, frames, chosen, size, &space, top);
        for (int g = gaussians->count - 1; g >= 0; g--)
            for (int v = 0; v < TILE_VECTORS; v++)
                best[v] = ichoose(space.density[g * TILE_VECTORS + v] == top[v], isplat(g), best[v]);
        memcpy(out + start, best, size * sizeof *out);
    }
    free(space.x);
    return KAE_OK;
}

/* partial[g][width] += sum over the tile of posterior[g][i] * moments[i][width]; width is a multiple of 4. */
static void add_moments(const float *posterior, int count, const vec *moments, int width, vec *partial) {
    for (int g = 0; g < count; g += 2) {
        int twin = g + 1 < count;
        for (int w = 0; w < width; w += 4) {
            vec sum[2][4] = {{{0}}};
            for (int i = 0; i < TILE; i++)
#pragma GCC unroll 4
                for (int k = 0; k < 4; k++) {
                    sum[0][k] += moments[i * width + w + k] * posterior[(size_t)g * TILE + i];
                    sum[1][k] += moments[i * width + w + k] * posterior[(size_t)(g + twin) * TILE + i];
                }
#pragma GCC unroll 4
            for (int k = 0; k < 4; k++) {
                partial[(size_t)g * width + w + k] += sum[0][k];
                if (twin) partial[(size_t)(g + 1) * width + w + k] += sum[1][k];
            }
        }
    }
}

static int accumulate(const kae_gaussians *gaussians, const float *frames, const float *weights, ptrdiff_t count,
                      double *stats, double *log_likelihood) {
    int dim = gaussians->dim, used = 2 * dim + 1, width = (used + 4 * LANES - 1) / (4 * LANES) * 4;
    size_t extra = ((size_t)TILE + gaussians->count) * width;
    tile_space space;
    if (open_tile_space(&space, gaussians, extra)) return KAE_NO_MEMORY;
    vec *moments = memset(space.extra, 0, extra * sizeof(vec)), *partial = moments + TILE * width;
    for (ptrdiff_t next = 0, tiles = 1; next < count; tiles++) {
        int32_t chosen[TILE], size = 0;
        for (; next < count && size < TILE; next++)
            if (weights[next] > LEAST_WEIGHT) chosen[size++] = (int32_t)next;
        if (size) {
            vec top[TILE_VECTORS], sum[TILE_VECTORS], level[TILE_VECTORS];
            score_all(gaussians, frames, chosen, size, &space, top);
            for (int v = 0; v < TILE_VECTORS; v++) {
                sum[v] = exponentiate(space.density + v, gaussians->count, top[v]);
                level[v] = top[v] * LN2 + vlog(sum[v]);
            }
            memset(moments + size * width, 0, (TILE - size) * width * sizeof(vec));
            for (int i = 0; i < size; i++) {
                const float *frame = frames + (size_t)chosen[i] * dim;
                float *row = (float *)(moments + i * width), share = weights[chosen[i]] / ((float *)sum)[i];
                *log_likelihood += (double)weights[chosen[i]] * ((float *)level)[i];
                row[0] = share;
                for (int d = 0; d < dim; d++) row[1 + d] = share * frame[d];
                for (int d = 0; d < dim; d++) row[1 + dim + d] = share * frame[d] * frame[d];
            }
            add_moments((float *)space.density, gaussians->count, moments, width, partial);
        }
        if (next == count || tiles % TILES_PER_FLUSH == 0) {
            for (size_t g = 0; g < (size_t)gaussians->count; g++)
                for (int k = 0; k < used; k++) stats[g * used + k] += ((float *)(partial + g * width))[k];
            memset(partial, 0, (size_t)gaussians->count * width * sizeof(vec));
        }
    }
    free(space.x);
    return KAE_OK;
}
