"""Analytic policy gradients: backpropagation through the simulation."""
