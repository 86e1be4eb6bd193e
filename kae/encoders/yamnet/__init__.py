"""YAMNet (M. Plakal and D. Ellis, Google; Apache-2.0), whose weights users download."""
