"""Small perceptrons, which train in seconds with numpy alone."""
