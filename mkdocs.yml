site_name: deltarad
site_description: Delta-radiomics studies, from CT, PET or MRI scans to a validated model and a report
copyright: deltarad is for research, and is not a medical device. Its licence is Apache-2.0.
# The pages then also open from a folder, and <img> paths are the same as in the repository.
use_directory_urls: false
# The theme's search files for languages other than English.
exclude_docs: assets/javascripts/lunr/
hooks: [tools/site_pages.py]
watch: [src]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # The theme's fonts come from another host, and a hospital's computer may have no network.
  palette: { primary: blue grey, accent: blue }
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search:
      # So that "ROI" finds "(ROI)", and "Kaplan-Meier" finds "Kaplan–Meier".
      separator: '[\s\-–,:;!?=()\[\]"“”/]+|\.(?!\d)'
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: google
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
              warn_missing_types: false # mypy checks those
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

nav:
  - Start here: index.md
  - Tutorial: tutorial.md
  - Reading the results: results.md
  - In the browser:
      - The workbench: browser/workbench.md
      - Outlining lesions: browser/outlining.md
      - Scoring one patient: browser/serving.md
  - With commands:
      - Importing scans: drafting.md
      - Segmentation and tracking: tracking.md
      - Checking a study: checking.md
      - RECIST 1.1 and iRECIST: response.md
      - Scoring new patients: predicting.md
      - Large studies: large-studies.md
  - Further analyses:
      - Survival: analyses/survival.md
      - Several follow-ups: analyses/visits.md
      - Your own features and laboratory values: analyses/own-data.md
      - Sensitivity analyses and subgroups: analyses/variants.md
      - Filters, rings and readers: analyses/views.md
      - PET and MRI: analyses/pet-and-mri.md
      - Voxel maps: analyses/maps.md
      - Figures for a journal: analyses/figures.md
  - Method:
      - Feature extraction: extraction.md
      - Radiomic features: features.md
      - Statistical method: method.md
  - Reference:
      - A study's files: study.md
      - Spreadsheets and tables: tables.md
      - Image and mask formats: formats.md
      - Settings: settings.md
      - Feature formulas: reference/feature-reference.md
      - The paper's tables and figures: reference/paper.md
      - Changelog: changelog.md
  - For programmers:
      - Using Python: python.md
      - API reference: reference/api.md
      - Moving from pyradiomics: pyradiomics.md
      - Architecture: inside/architecture.md
      - Development: inside/development.md
  - Measurements:
      - IBSI conformance: measured/conformance.md
      - Validation: measured/validation.md
      - Proposed outlines: measured/outlining.md
      - The outlining network: measured/model-card.md
      - Registration and tracking: measured/tracking.md
      - The checks: measured/checks.md
      - Speed: measured/performance.md
