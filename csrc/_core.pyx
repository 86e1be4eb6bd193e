# cython: language_level=3, boundscheck=False, wraparound=False
"""Binds the C kernels. Every shape and index is checked here, and the work is done without the GIL."""

import os

import numpy as np

from libc.math cimport INFINITY, expf
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT32_MAX, int8_t, int16_t, int32_t, uint16_t


cdef extern from "search.h" nogil:
    enum: KAE_NO_MEMORY, KAE_NO_PATH, KAE_BANDS, KAE_CEPSTRA, KAE_FEATURES, KAE_GROUP

    ctypedef struct kae_signal:
        const float *samples
        ptrdiff_t length
        const float *window
        int window_size, hop, fft_size
        const float *filters
        int bands

    ctypedef struct kae_classic:
        float bin_hz
        const int32_t *share_edges
        const int32_t *flux_edges
        const float *dct
        const float *lag_gain
        int min_lag, max_lag

    ctypedef struct kae_levelling:
        int steps, quick_bands, sharp_bands, memory
        float silent_power, floor, log_scale, log_offset

    ctypedef struct kae_gaussians:
        const float *rows
        int count, dim

    ctypedef struct kae_graph:
        int groups, emitting_groups
        const int32_t *first_row
        const int32_t *source
        const float *weight
        const int32_t *column
        const float *final

    ctypedef struct kae_tokens:
        float scale, beam

    ctypedef struct kae_matrix:
        const float *values
        ptrdiff_t rows, columns, row_step, column_step

    ctypedef struct kae_adamw:
        float momentum, square_momentum, kept, pace

    ctypedef struct kae_kernels:
        const char *name
        int (*band_powers)(const kae_signal *, float *) noexcept nogil
        int (*classic_features)(const kae_signal *, const kae_classic *, float *) noexcept nogil
        int (*mixture_scores)(const kae_gaussians *, const int32_t *, const int32_t *, int, const float *,
                              const int32_t *, ptrdiff_t, float *) noexcept nogil
        int (*best_gaussians)(const kae_gaussians *, const float *, ptrdiff_t, int32_t *) noexcept nogil
        int (*accumulate)(const kae_gaussians *, const float *, const float *, ptrdiff_t, double *,
                          double *) noexcept nogil
        void (*byte_dots)(const int8_t *, ptrdiff_t, int, const int16_t *, float, float *) noexcept nogil
        int (*network_planes)(const kae_levelling *, const float *, ptrdiff_t, float *, float *) noexcept nogil
        int (*multiply)(const kae_matrix *, const kae_matrix *, const float *, float *) noexcept nogil
        void (*noisy_rows)(const uint16_t *, ptrdiff_t, const int32_t *, ptrdiff_t, const float *, const float *,
                           const float *, float *) noexcept nogil
        void (*adamw_step)(const kae_adamw *, const float *, ptrdiff_t, float *, float *, float *) noexcept nogil
        int (*is_narrow)(const float *, int, ptrdiff_t, int, float, float) noexcept nogil

    ctypedef struct kae_search:
        const kae_kernels *kernels
        kae_graph graph
        kae_tokens tokens
        ptrdiff_t max_delay, pending
        int interval
        double score

    const kae_kernels *kae_available_kernels(int)
    bint kae_sums_bytes_exactly()
    int kae_forward_backward(const float *, ptrdiff_t, int, const double *, const double *, float *, double *, double *)
    int kae_search_open(kae_search *, int)
    void kae_search_close(kae_search *)
    ptrdiff_t kae_search_advance(kae_search *, const float *, ptrdiff_t, int, int32_t *)
    ptrdiff_t kae_search_finish(kae_search *, int32_t *)
    int kae_search_guess(const kae_search *, const float *, ptrdiff_t, int, int32_t *)


BANDS = KAE_BANDS
CEPSTRA = KAE_CEPSTRA
GROUP = KAE_GROUP
cdef enum:
    CACHED_FRAMES = 128  # each lane takes so many in turn
    MAX_FFT_SIZE = 1 << 16
    MAX_WIDTH = 1 << 14  # bands, dimensions, or states of one HMM
    MAX_COUNT = 1 << 24  # Gaussians, columns or slots

cdef const kae_kernels *kernels = kae_available_kernels(0)


def instruction_sets():
    """The builds of the kernels that this processor can run, fastest first."""
    names = []
    while kae_available_kernels(len(names)):
        names.append(kae_available_kernels(len(names)).name.decode())
    return names


def sums_bytes_exactly():
    return kae_sums_bytes_exactly()


def instruction_set():
    return kernels.name.decode()


def use_instruction_set(name):
    global kernels
    names = instruction_sets()
    require(name in names, f"this processor runs the instruction sets {names}, not {name!r}")
    kernels = kae_available_kernels(names.index(name))


use_instruction_set(os.environ.get("KAE_INSTRUCTION_SET") or instruction_set())


cdef int require(bint condition, str complaint) except -1:
    if not condition:
        raise ValueError(complaint)
    return 0


cdef ptrdiff_t checked(ptrdiff_t status) except -1:
    if status == KAE_NO_MEMORY:
        raise MemoryError()
    require(status != KAE_NO_PATH, "no path through the graph fits the scores")
    return status


cdef bint within(const int32_t[::1] values, Py_ssize_t end) noexcept:
    cdef Py_ssize_t i
    cdef bint inside = True
    for i in range(values.shape[0]):
        inside &= (values[i] >= 0) & (values[i] < end)
    return inside


cdef bint rising(const int32_t[::1] values, int least_step, Py_ssize_t last) noexcept:
    cdef Py_ssize_t i
    if not within(values, last + 1):
        return False
    for i in range(1, values.shape[0]):
        if values[i] - values[i - 1] < least_step:
            return False
    return True


cdef kae_signal as_signal(const float[::1] samples, const float[::1] window, int hop,
                          const float[:, ::1] filters) except *:
    cdef Py_ssize_t size = 2 * (filters.shape[1] - 1)
    require(16 <= size <= MAX_FFT_SIZE and size & (size - 1) == 0, "the filters fit no transform size")
    require(1 <= hop <= window.shape[0] <= size, "the hop must fit the window, and the window the transform")
    require(1 <= filters.shape[0] <= MAX_WIDTH, "too few or too many filters")
    return kae_signal(&samples[0], samples.shape[0], &window[0], window.shape[0], hop, size, &filters[0, 0],
                      filters.shape[0])


def band_powers(const float[::1] samples not None, const float[::1] window not None, int hop,
                const float[:, ::1] filters not None):
    cdef kae_signal signal = as_signal(samples, window, hop, filters)
    result = np.empty(((signal.length + hop - 1) // hop, signal.bands), np.float32)
    cdef float[:, ::1] out = result
    with nogil:
        status = kernels.band_powers(&signal, &out[0, 0])
    checked(status)
    return result


def network_planes(const float[:, ::1] powers not None, int steps, int quick_bands, int memory, float silent_power,
                   float floor, float log_scale, float log_offset):
    cdef Py_ssize_t rows = powers.shape[0], sharp_bands = powers.shape[1] - <Py_ssize_t>steps * quick_bands
    require(1 <= min(steps, quick_bands, sharp_bands) and max(steps, quick_bands, sharp_bands) <= MAX_WIDTH,
            "the powers do not fit the spectra")
    require(1 <= memory <= MAX_WIDTH and memory & (memory - 1) == 0, "the memory must be a power of two")
    cdef kae_levelling how = kae_levelling(steps, quick_bands, sharp_bands, memory, silent_power, floor, log_scale,
                                           log_offset)
    result = np.empty((2, rows * steps, quick_bands), np.float32), np.empty((2, rows, sharp_bands), np.float32)
    cdef float[:, :, ::1] quick = result[0], sharp = result[1]
    with nogil:
        status = kernels.network_planes(&how, &powers[0, 0], rows, &quick[0, 0, 0], &sharp[0, 0, 0])
    checked(status)
    return result


def byte_dots(const int8_t[:, ::1] rows not None, const int16_t[::1] weights not None, float scale,
              float[::1] out not None):
    require(1 <= rows.shape[1] == weights.shape[0] < 512, "the weights fit no row, or their sum could overflow")
    require(rows.shape[0] == out.shape[0], "the output does not fit the rows")
    with nogil:
        kernels.byte_dots(&rows[0, 0], rows.shape[0], rows.shape[1], &weights[0], scale, &out[0])


def classic_features(const float[::1] samples not None, const float[::1] window not None, int hop,
                     const float[:, ::1] filters not None, const float[:, ::1] dct not None,
                     const int32_t[::1] share_edges not None, const int32_t[::1] flux_edges not None,
                     const float[::1] lag_gain not None, int min_lag, float bin_hz):
    cdef kae_signal signal = as_signal(samples, window, hop, filters)
    cdef int bins = filters.shape[1]
    require(dct.shape[0] == KAE_CEPSTRA and dct.shape[1] == signal.bands, "the DCT does not fit the filters")
    require(share_edges.shape[0] == KAE_BANDS + 1 and rising(share_edges, 1, bins), "bad edges of the energy bands")
    require(flux_edges.shape[0] == KAE_BANDS + 2 and rising(flux_edges, 1, bins - 1), "bad edges of the flux bands")
    require(2 <= lag_gain.shape[0] <= bins and min_lag >= 2, "bad range of lags")
    cdef kae_classic classic = kae_classic(bin_hz, &share_edges[0], &flux_edges[0], &dct[0, 0], &lag_gain[0], min_lag,
                                           lag_gain.shape[0] - 2)
    result = np.empty(((signal.length + hop - 1) // hop, KAE_FEATURES), np.float32)
    cdef float[:, ::1] out = result
    with nogil:
        status = kernels.classic_features(&signal, &classic, &out[0, 0])
    checked(status)
    return result


def count_narrow(const float[:, ::1] samples not None, Py_ssize_t start, int size, int count, float correlation,
                 float least_share):
    """How many pieces in a row are narrow, of the `count` from `start` on. `samples` is [channel, sample]."""
    require(2 <= samples.shape[0] <= MAX_WIDTH, "too few or too many channels")
    require(size > 0 and count >= 0 and 0 <= start <= samples.shape[1] - <Py_ssize_t>size * count,
            "the pieces lie outside the samples")
    cdef Py_ssize_t piece = 0
    while piece < count and kernels.is_narrow(&samples[0, start + piece * size], samples.shape[0], samples.shape[1],
                                              size, correlation, least_share):
        piece += 1
    return piece


def running_mean(const float[:, ::1] values not None, Py_ssize_t before, Py_ssize_t after):
    cdef Py_ssize_t count = values.shape[0], width = values.shape[1], frame, column, first = 0, end = 0
    require(before >= 0 and after >= 0, "a running mean cannot reach over a negative number of frames")
    result = np.empty((count, width), np.float32)
    cdef float[:, ::1] out = result
    cdef double[::1] up_to_first = np.zeros(width), up_to_end = np.zeros(width)
    with nogil:
        for frame in range(count):
            while end < count and end - frame <= after:
                for column in range(width):
                    up_to_end[column] += values[end, column]
                end += 1
            if frame > before:
                for column in range(width):
                    up_to_first[column] += values[first, column]
                first += 1
            for column in range(width):
                out[frame, column] = <float>(up_to_end[column] - up_to_first[column]) / <float>(end - first)
    return result


cdef kae_gaussians as_gaussians(const float[:, ::1] rows, const float[:, ::1] frames) except *:
    require(1 <= rows.shape[0] <= MAX_COUNT, "too few or too many Gaussians")
    require(1 <= frames.shape[1] <= MAX_WIDTH and rows.shape[1] == 2 * frames.shape[1] + 1,
            "the frames and the Gaussians differ in dimension")
    require(frames.shape[0] <= INT32_MAX, "too many frames")
    return kae_gaussians(&rows[0, 0], rows.shape[0], frames.shape[1])


def mixture_scores(const float[:, ::1] rows not None, const int32_t[::1] members not None,
                   const int32_t[:, ::1] first not None, const float[:, ::1] frames not None,
                   const int32_t[::1] cells not None):
    """Score frame t on column j by `members[first[cells[t], j]:first[cells[t], j + 1]]`."""
    cdef kae_gaussians gaussians = as_gaussians(rows, frames)
    cdef Py_ssize_t columns = first.shape[1] - 1, cell
    cdef int status
    require(1 <= columns <= MAX_COUNT, "too few or too many columns")
    require(cells.shape[0] == frames.shape[0] and within(cells, first.shape[0]), "each frame needs a valid cell")
    cdef const int32_t[::1] order = np.argsort(cells, kind="stable").astype(np.int32)
    cdef const Py_ssize_t[::1] sizes = np.bincount(cells, minlength=first.shape[0])
    for cell in range(first.shape[0]):
        if sizes[cell]:
            require(rising(first[cell], 1, members.shape[0]), "each column needs members")
            require(within(members[first[cell, 0]:first[cell, columns]], gaussians.count), "a member is no Gaussian")
    result = np.empty((frames.shape[0], columns), np.float32)
    cdef float[:, ::1] out = result
    cdef Py_ssize_t done = 0
    status = 0
    with nogil:
        for cell in range(first.shape[0]):
            if sizes[cell] and not status:
                status = kernels.mixture_scores(&gaussians, &members[0], &first[cell, 0], columns, &frames[0, 0],
                                                &order[done], sizes[cell], &out[0, 0])
                done += sizes[cell]
    checked(status)
    return result


def best_gaussians(const float[:, ::1] rows not None, const float[:, ::1] frames not None):
    cdef kae_gaussians gaussians = as_gaussians(rows, frames)
    result = np.empty(frames.shape[0], np.int32)
    cdef int32_t[::1] out = result
    with nogil:
        status = kernels.best_gaussians(&gaussians, &frames[0, 0], frames.shape[0], &out[0])
    checked(status)
    return result


def accumulate(const float[:, ::1] rows not None, const float[:, ::1] frames not None,
               const float[::1] weights not None):
    """Each Gaussian's [occupancy, sums, sums of squares], and the weighted log-likelihood."""
    cdef kae_gaussians gaussians = as_gaussians(rows, frames)
    require(weights.shape[0] == frames.shape[0], "each frame needs a weight")
    result = np.zeros((rows.shape[0], rows.shape[1]))
    cdef double[:, ::1] stats = result
    cdef double log_likelihood = 0
    with nogil:
        status = kernels.accumulate(&gaussians, &frames[0, 0], &weights[0], frames.shape[0], &stats[0, 0],
                                    &log_likelihood)
    checked(status)
    return result, log_likelihood


def forward_backward(const float[:, ::1] scores not None, const int32_t[::1] starts not None,
                     const double[::1] initial not None, const double[:, ::1] transitions not None):
    """State posteriors, transition counts and log-likelihood of the sequences `scores[starts[i]:starts[i + 1]]`."""
    cdef Py_ssize_t states = scores.shape[1], last = starts.shape[0] - 1, i
    cdef int status = 0
    require(1 <= states <= MAX_WIDTH and initial.shape[0] == transitions.shape[0] == transitions.shape[1] == states,
            "the scores and the topology differ in their states")
    require(last >= 1 and rising(starts, 1, scores.shape[0]) and starts[0] == 0 and starts[last] == scores.shape[0],
            "the sequences must tile the scores")
    posteriors, counts = np.empty((scores.shape[0], states), np.float32), np.zeros((states, states))
    cdef float[:, ::1] posterior_view = posteriors
    cdef double[:, ::1] count_view = counts
    cdef double log_likelihood = 0
    with nogil:
        for i in range(last):
            status |= kae_forward_backward(&scores[starts[i], 0], starts[i + 1] - starts[i], states, &initial[0],
                                           &transitions[0, 0], &posterior_view[starts[i], 0], &count_view[0, 0],
                                           &log_likelihood)
    checked(status)
    return posteriors, counts, log_likelihood


include "learning.pxi"


cdef class Rivalry:
    """The sounds of one lane, which share each frame's probability by their best states."""

    cdef const int32_t[::1] first_columns, owners, rivals
    cdef const float[::1] biases
    cdef float scale
    cdef object parts

    def __cinit__(self, const int32_t[::1] first_columns not None, const int32_t[::1] owners not None,
                  const float[::1] biases not None, const int32_t[::1] rivals not None, float scale):
        cdef Py_ssize_t sounds = biases.shape[0]
        require(sounds >= 1 and first_columns.shape[0] == sounds + 1, "the shapes differ")
        require(rising(first_columns, 1, owners.shape[0]) and within(owners, sounds) and within(rivals, sounds),
                "a column or a sound lies outside its range")
        # Copies, so that what was checked stays so.
        self.parts = np.array(first_columns), np.array(owners), np.array(biases), np.array(rivals)
        self.first_columns, self.owners, self.biases, self.rivals = self.parts
        self.scale = scale

    def __reduce__(self):
        return Rivalry, (*self.parts, self.scale)

    cdef void share(self, const float *scores, float *shares) noexcept nogil:
        """Write the posterior of each rival in one frame."""
        cdef Py_ssize_t rival, column, count = self.rivals.shape[0]
        cdef float best, top = -INFINITY, total = 0
        for rival in range(count):
            best = -INFINITY
            for column in range(self.first_columns[self.rivals[rival]], self.first_columns[self.rivals[rival] + 1]):
                best = max(best, scores[column])
            shares[rival] = self.scale * (best + self.biases[self.rivals[rival]])
            top = max(top, shares[rival])
        for rival in range(count):
            shares[rival] = expf(shares[rival] - top)
            total += shares[rival]
        for rival in range(count):
            shares[rival] /= total

    cdef inline int32_t owner_of(self, Py_ssize_t rival) noexcept nogil:
        return self.owners[self.first_columns[self.rivals[rival]]]

    def add_posteriors(self, const float[:, ::1] scores not None, float[:, ::1] out not None):
        """`out` is [frame, sound]."""
        cdef Py_ssize_t t, rival
        require(scores.shape[1] == self.owners.shape[0] and out.shape[0] == scores.shape[0]
                and out.shape[1] == self.biases.shape[0], "the shapes differ")
        cdef float[::1] shares = np.empty(self.rivals.shape[0], np.float32)
        with nogil:
            for t in range(scores.shape[0]):
                self.share(&scores[t, 0], &shares[0])
                for rival in range(shares.shape[0]):
                    out[t, self.owner_of(rival)] += shares[rival]

    def runs(self, const int32_t[::1] path not None, const float[:, ::1] scores not None,
             const int32_t[::1] judged not None, const int32_t[::1] repeats not None, Py_ssize_t offset):
        """Cut a path of columns, from frame `offset` on, where its sound changes or one that `repeats` restarts.

        Gives each run's sound, start, end, summed posterior and score (if its sound is `judged`), and first and last
        column.
        """
        cdef Py_ssize_t frames = path.shape[0], t = 0, start, rival
        cdef int32_t sound
        cdef double posterior_sum, score_sum
        require(judged.shape[0] == repeats.shape[0] == self.biases.shape[0]
                and self.owners.shape[0] == scores.shape[1] and frames <= scores.shape[0], "the shapes differ")
        require(within(path, scores.shape[1]), "a column lies outside its range")
        cdef float[::1] shares = np.empty(self.rivals.shape[0], np.float32)
        runs = []
        while t < frames:
            start, sound, posterior_sum, score_sum = t, self.owners[path[t]], 0, 0
            while t == start or (t < frames and self.owners[path[t]] == sound
                                 and not (repeats[sound] and path[t] < path[t - 1])):
                if judged[sound]:
                    score_sum += scores[t, path[t]]
                    self.share(&scores[t, 0], &shares[0])
                    for rival in range(shares.shape[0]):
                        if self.owner_of(rival) == sound:
                            posterior_sum += shares[rival]
                t += 1
            runs.append((sound, offset + start, offset + t, posterior_sum, score_sum, path[start], path[t - 1]))
        return runs


def level_runs(const double[::1] values not None):
    """Every run of values that lie above some threshold while their two neighbours do not.

    Gives the starts, the ends, and the places of the runs' lowest values.
    """
    cdef Py_ssize_t size = values.shape[0], depth = 0, count = 0, t, lowest
    result = np.empty((3, size), np.intp)
    cdef Py_ssize_t[:, ::1] runs = result
    cdef Py_ssize_t[::1] stack = np.empty(size, np.intp)  # places whose values rise
    with nogil:
        for t in range(size + 1):
            while depth and (t == size or values[stack[depth - 1]] >= values[t]):
                depth -= 1
                lowest = stack[depth]
                if t == size or values[lowest] > values[t]:
                    runs[0, count], runs[1, count], runs[2, count] = stack[depth - 1] + 1 if depth else 0, t, lowest
                    count += 1
            if t < size:
                stack[depth] = t
                depth += 1
    return result[:, :count]


cdef class Search:
    """The search of one recording, over the tables that kernels.h describes. It yields slots."""

    cdef kae_search search
    cdef object tables  # keeps alive what `search.graph` points to
    cdef int columns
    cdef bint ready

    def __cinit__(self, const int32_t[::1] first_row not None, const int32_t[::1] source not None,
                  const float[:, ::1] weight not None, const int32_t[::1] column not None,
                  const float[::1] final not None, int start, int columns, float scale, float beam,
                  Py_ssize_t max_delay, int interval):
        cdef Py_ssize_t groups = first_row.shape[0] - 1, slots = groups * KAE_GROUP, emitting = column.shape[0]
        require(0 < emitting <= slots <= MAX_COUNT and emitting % KAE_GROUP == 0 and final.shape[0] == slots,
                "the slots do not fill their groups")
        require(weight.shape[0] == source.shape[0] and weight.shape[1] == KAE_GROUP, "each row needs its weights")
        require(rising(first_row, 0, source.shape[0]) and within(source, slots), "an arc lies outside the graph")
        require(within(column, columns) and 0 <= start < slots, "a column or the start lies outside its range")
        require(beam > 0 and max_delay >= 0 and interval >= 1, "bad beam, delay or interval")
        self.tables = (first_row, source, weight, column, final)
        self.columns = columns
        self.search.kernels = kernels
        self.search.graph = kae_graph(groups, emitting // KAE_GROUP, &first_row[0], &source[0], &weight[0, 0],
                                      &column[0], &final[0])
        self.search.tokens.scale, self.search.tokens.beam = scale, beam
        self.search.max_delay, self.search.interval = max_delay, interval
        checked(kae_search_open(&self.search, start))
        self.ready = True

    def __dealloc__(self):
        kae_search_close(&self.search)

    @property
    def score(self):
        return self.search.score

    def finish(self):
        cdef int32_t[::1] path = self.claim(0)
        kae_search_finish(&self.search, &path[0])
        return np.asarray(path)

    def guess(self, const float[:, ::1] scores not None):
        """The undecided frames and these, on the path that would be best. The search stays as it is."""
        require(scores.shape[1] == self.columns, "the scores do not fit the graph's columns")
        cdef int32_t[::1] path = self.claim(scores.shape[0])
        cdef int status = kae_search_guess(&self.search, &scores[0, 0], scores.shape[0], self.columns, &path[0])
        self.ready = True
        checked(status)
        return np.asarray(path)

    cdef claim(self, Py_ssize_t frames):
        require(self.ready, "the search has ended, has failed or is in use by another thread")
        self.ready = False
        return np.empty(self.search.pending + frames, np.int32)


def advance(list searches not None, const float[:, ::1] scores not None):
    """Take all the searches through the frames in one pass. Gives the slots that each has newly decided."""
    cdef Py_ssize_t lanes = len(searches), lane, block, t, frames
    cdef Search search
    cdef int32_t[::1] path
    cdef size_t[:, ::1] places = np.zeros((lanes, 2), np.uintp)  # each lane's search, and its path
    cdef ptrdiff_t[::1] counts = np.zeros(lanes, np.intp)
    cdef ptrdiff_t count = 0
    paths = []
    for lane in range(lanes):
        search = <Search?> searches[lane]
        require(search is not None and scores.shape[1] == search.columns, "the scores do not fit the graph's columns")
        path = search.claim(scores.shape[0])
        paths.append(np.asarray(path))
        places[lane, 0], places[lane, 1] = <size_t> &search.search, <size_t> &path[0]
    with nogil:
        for block in range((scores.shape[0] + CACHED_FRAMES - 1) // CACHED_FRAMES):
            t = block * CACHED_FRAMES
            frames = min(<Py_ssize_t> CACHED_FRAMES, scores.shape[0] - t)
            for lane in range(lanes):
                count = kae_search_advance(<kae_search *> places[lane, 0], &scores[t, 0], frames, scores.shape[1],
                                           <int32_t *> places[lane, 1] + counts[lane])
                if count < 0:
                    break
                counts[lane] += count
            if count < 0:
                break
    checked(count)
    for search in searches:
        search.ready = True
    return [paths[lane][: counts[lane]] for lane in range(lanes)]
