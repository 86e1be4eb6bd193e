"""The experiments of Cai et al. (2006), which stage 8 of `egs/effects` runs."""
