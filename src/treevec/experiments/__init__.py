"""The papers' figures and tables, one module each. `treevec reproduce` is the way in."""
