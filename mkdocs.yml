site_name: treevec
theme:
  name: readthedocs
  highlightjs: false
nav:
  - index.md
  - Using it: [tutorial.md, choosing.md, formats.md, command.md, search.md, integrations.md]
  - In networks: [function-calls.md, pairs.md, parser.md, networks.md, guidance.md, gpu.md, analysis.md]
  - The methods: [how-it-works.md, glossary.md, results.md, tpr.md, raam.md, papers.md]
  - For developers: [reference.md, architecture.md, stored-files.md, vector-files.md]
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
