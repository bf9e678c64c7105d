"""Haley and Smolensky 2020, Invertible Tree Embeddings using a Cryptographic Role Embedding."""
