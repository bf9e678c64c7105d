"""All of the transducer that needs torch: its `network`, its `training`, and `version1` models."""
