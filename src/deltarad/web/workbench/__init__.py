"""The workbench: a study in the browser, from an export to its report."""
