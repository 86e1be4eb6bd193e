"""The neural scorer. Only `training` and the modules that it imports need torch."""
