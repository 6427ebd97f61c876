"""The register description's model, and one writer for each language."""
