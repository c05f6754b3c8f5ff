# Sourced by the other scripts. It moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Put the checkout's virtual environment first on PATH, making it if need be.
enter_environment() {
    [ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
    export PATH="$PWD/.venv/bin:$PATH"
}

# Build a separate copy of the package in $1/lib, with the compiler settings of the environment.
build_copy() {
    rm -rf "$1/lib"
    python setup.py -q build --build-lib "$1/lib" --build-temp "$1/temp"
}

# Write $1/cc, which runs the compiler $2 with the other arguments last, so that they win. Print its path.
compiler_ending_in() {
    mkdir -p "$1"
    printf '#!/bin/sh\nexec %s "$@" %s\n' "$2" "${*:3}" >"$1/cc"
    chmod +x "$1/cc"
    echo "$1/cc"
}

# Some scripts need the tools that scripts/test installs: in .venv, or else in the active environment.
[ ! -d .venv ] || export PATH="$PWD/.venv/bin:$PATH"
