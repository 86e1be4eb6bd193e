"""What the stages in `local/` share."""
