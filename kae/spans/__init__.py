"""Stretches of time: the one home of interval arithmetic, and of rounding seconds to frames."""
