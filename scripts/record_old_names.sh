#!/bin/sh
# Records what tests/fixtures/old_names.py.txt prints. Give a Python with PyTorch 1.5 and NumPy 1.19.
set -e
fixtures=$(dirname "$0")/../tests/fixtures
"$1" "$fixtures/old_names.py.txt" > "$fixtures/old_names.json"
