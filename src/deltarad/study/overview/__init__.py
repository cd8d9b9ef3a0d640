"""How a study stands, patient by patient: at once from its tables, and then from its scans."""
