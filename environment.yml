# conda env create -f environment.yml, from the checkout
name: bayes-zp
channels: [conda-forge]
dependencies:
  - python=3.12
  - arviz>=1
  - filelock
  - formulae
  - h5netcdf
  - h5py
  - jax>=0.9
  - jaxtyping
  - jinja2
  - matplotlib-base
  - numpyro>=0.21
  - openpyxl
  - pandas>=2.2
  - pooch
  - pypinyin
  - pytorch>=2.6
  - requests
  - rich
  - safetensors
  - scikit-learn
  - threadpoolctl
  - transformers>=5,<6
  - typer>=0.18
  - xarray>=2025.8
  - zstandard
  - pip
  - pip: [opencc, rjieba, "--editable .", ./models/zh]
