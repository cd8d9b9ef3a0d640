"""Study tables, read into typed patients and lesions."""
