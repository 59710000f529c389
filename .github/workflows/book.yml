name: Book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: book-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    env:
      # PyPI's PyTorch for Linux brings gigabytes of CUDA, which a runner cannot use.
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - name: Keep the encoders between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: encoders-${{ hashFiles('helpers/symptomlab/posts/recipe.py') }}
      # The runner has Chrome, which the browser test finds.
      - name: Test on the real data, with nothing skipped for lack of it
        run: make test
        env:
          PYTEST_ADDOPTS: --require-data
      - name: Build from the chapters that the tests executed
        run: .venv/bin/symptomlab build --dataset real
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html

  publish:
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
