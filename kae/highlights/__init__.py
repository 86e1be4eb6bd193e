"""Reels of the best moments of many recordings."""
