#!/bin/sh
# The cache serves a program without calling NVRTC, until NVRTC's file changes.
# Usage: upgrade.sh STAND-IN-NVRTC PROGRAM
set -eu
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cp "$1" "$scratch/libnvrtc.so.13"
export KDSL_CACHE_DIR="$scratch/cache" LD_LIBRARY_PATH="$scratch:$LD_LIBRARY_PATH"

"$2"
KDSL_SHIM_FAIL=nvrtc "$2"
touch -d 2001-01-01 "$scratch/libnvrtc.so.13"
KDSL_SHIM_FAIL=nvrtc "$2" 2>&1 | grep 'nvrtc.* failed'
