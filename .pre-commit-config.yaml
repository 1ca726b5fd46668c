repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and import-linter
        entry: make lint
        language: system
        pass_filenames: false
      - id: no-images
        name: image data stays out of the repository
        entry: image data does not belong in the repository
        language: fail
        files: \.(dcm|nii|nii\.gz|mha|zip)$
