"""From detected effects to the scenes that they form."""
