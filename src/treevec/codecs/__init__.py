"""Codecs: one small interface, and a subpackage for each method."""
