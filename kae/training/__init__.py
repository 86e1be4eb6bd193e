"""From labelled audio to a tuned model."""
