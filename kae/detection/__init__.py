"""From audio, through a model, to events."""
