/* The one source of the vector kernels. Each build_*.c includes it for one instruction set. */
#include "vector.h"

#include "spectrum.h"

#include "channels.h"
#include "classic.h"
#include "dots.h"
#include "learning.h"
#include "mixture.h"
#include "planes.h"
#include "viterbi.h"

const kae_kernels TABLE = {
    NAME, band_powers, classic_features, mixture_scores, best_gaussians, accumulate, follow_epsilons, viterbi_steps,
    byte_dots, network_planes, multiply, noisy_rows, adamw_step, is_narrow,
};
