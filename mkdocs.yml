# Zensical reads this file.
site_name: cutwise
site_description: Bins and fuzzy sets that people can read, and models made of them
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
  - Start:
      - Getting started: index.md
      - Installing: install.md
      - Gallery: gallery.md
  - Fit a model that fits on a page:
      - Fitting a model: models.md
      - Reading a model: reading-models.md
      - A tariff: tariff.md
  - Build a scorecard:
      - Scorecards: scorecards.md
      - Scorecards in detail: scorecard-reference.md
  - Bin a table:
      - Tables and plots: tables.md
      - Bins and encodings: bins.md
      - Categories, times and amounts: kinds.md
      - Choosing a method: choosing.md
      - Editing bins: edits.md
      - The editor: editor.md
      - Moving from other tools: migrating.md
      - Your own method: methods/function.md
  - Find a cut-point:
      - A clinical cut-point: clinical.md
      - Intervals and p-values: uncertainty.md
  - Fuzzy sets, rules and networks:
      - Fuzzy sets: fuzzy.md
      - Fuzzy rules: rules.md
      - Networks: networks.md
      - Associations: associations.md
      - Comparing methods: comparing.md
      - The μFCM paper: paper.md
  - Put it to work:
      - Saving and exporting: production.md
      - Command line: command-line.md
      - Large data: large-data.md
  - Measurements:
      - Quality on real tables: quality.md
      - Performance: performance.md
  - Reference:
      - API: api.md
      - Glossary: glossary.md
      - Limits: limits.md
      - File format: file-format.md
      - Architecture: architecture.md
      - Contributing: contributing.md
  - Definitions:
      - Notation and sources: methods/index.md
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
      - Rules and networks: methods/learners.md
