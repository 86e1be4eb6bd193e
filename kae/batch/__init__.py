"""One analysis over many recordings: in parallel, past bad files, and resumed after a stop."""
