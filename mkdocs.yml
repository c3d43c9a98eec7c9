# Zensical reads this file.
site_name: cutwise
site_description: Fast, exact discretization of columns into intervals, groups or fuzzy sets
theme:
  font: false
  features: [content.code.copy, navigation.sections]
exclude_docs: tools/
extra_css: [styles/manual.css]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            # Only skl2onnx calls the onnx_ methods, and the bases are private.
            filters: ["!^_", "!^onnx_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Getting started: index.md
  - Installing: install.md
  - Gallery: gallery.md
  - Joint models:
      - Fitting a model: models.md
      - Reading a model: reading-models.md
      - A tariff: tariff.md
  - Binning a table:
      - Tables and plots: tables.md
      - Bins and encodings: bins.md
      - Intervals: intervals.md
      - Categories, times and amounts: kinds.md
      - How sure is a cut?: uncertainty.md
      - Editing bins: edits.md
      - A clinical cut-point: clinical.md
      - The editor: editor.md
      - Moving from other tools: migrating.md
  - Methods:
      - Choosing a method: choosing.md
      - Unsupervised: methods/unsupervised.md
      - Splitting: methods/splitting.md
      - Merging: methods/merging.md
      - Monotonic: methods/monotonic.md
      - Continuous targets: methods/variance.md
      - Clinical cut-points: methods/clinical.md
      - Groups of categories: methods/groups.md
      - Joint bins: methods/joint.md
      - Joint models: methods/models.md
      - Fuzzy: methods/fuzzy.md
      - Your own method: methods/function.md
  - Other models on bins:
      - Scorecards: scorecards.md
      - Scorecards in detail: scorecard-reference.md
      - Fuzzy rules: rules.md
      - Networks: networks.md
      - Associations: associations.md
  - Production:
      - Saving and exporting: production.md
      - Command line: command-line.md
      - Large data: large-data.md
  - Measurements:
      - Comparing methods: comparing.md
      - Quality on real tables: quality.md
      - Performance: performance.md
      - The μFCM paper: paper.md
  - Reference:
      - API: api.md
      - Glossary: glossary.md
      - Limits: limits.md
      - File format: file-format.md
      - Files of models: model-files.md
      - Architecture: architecture.md
      - Contributing: contributing.md
