"""The numbers behind those of the paper's tables and figures that no verdict rests on."""
