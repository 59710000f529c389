"""Executing, checking and rendering the book."""
