"""Figures of merit for a ride, simulated or measured."""
