site_name: treevec
theme:
  name: readthedocs
  highlightjs: false
nav:
  - index.md
  - Keep trees as vectors: [choosing.md]
  - Compare, average and predict: [space.md, search.md]
  - Turn requests into calls: [function-calls.md, pairs.md]
  - Parse: [parser.md, export.md]
  - Build networks: [networks.md, analysis.md, integrations.md]
  - Reference: [formats.md, command.md, reference.md, results.md]
  - Insides: [how-it-works.md, papers.md, stored-files.md, architecture.md]
exclude_docs: "*.py\n__pycache__"
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: google
            extensions: [docs/fence_examples.py]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            show_bases: false
            show_root_heading: true
            show_source: false
