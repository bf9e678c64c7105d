"""Haley and Smolensky, Invertible Tree Embeddings using a Cryptographic Role Embedding Scheme."""
