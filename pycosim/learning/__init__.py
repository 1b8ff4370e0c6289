"""Learners in torch, and the recipes that set them up."""
