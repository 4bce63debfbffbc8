#!/bin/sh
# Prints each policy file as an initialiser {"NAME", "TEXT"} for catalog.cpp.
set -eu
for file in "$@"; do
  printf '{"%s", R"toml(' "$(basename "$file" .toml)"
  cat "$file"
  printf ')toml"},\n'
done
