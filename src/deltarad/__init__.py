"""Delta-radiomics studies."""
