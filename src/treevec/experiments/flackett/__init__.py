"""Flackett, Tait and Littlefair, Scaling Connectionist Compositional Representations."""
