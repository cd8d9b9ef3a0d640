"""`track`: matching lesions across visits, and proposing the outlines that are missing."""
