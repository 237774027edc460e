# shellcheck shell=bash
# Sourced by tests of the packed libraries, after scripts/env.sh.

# Sets `compiler`, and the command `runner`, for a runtime's programs. They load libraries from the folder $2, which
# this may write to. Arm's run under qemu, and Windows's under wine.
# shellcheck disable=SC2034
ashlar_target_tools() {
  local cross=$ASHLAR_ROOT/.tools/cross
  case $1 in
    linux-x64)
      compiler=cc
      runner=(env LD_LIBRARY_PATH="$2")
      ;;
    linux-arm64)
      compiler=$cross/bin/aarch64-conda-linux-gnu-gcc
      runner=("$cross/bin/qemu-execve-aarch64" -L "$cross/aarch64-conda-linux-gnu/sysroot"
        -E "LD_LIBRARY_PATH=$2:$(dirname "$("$compiler" -print-file-name=libgcc_s.so.1)")")
      ;;
    win-x64)
      compiler=$cross/bin/x86_64-w64-mingw32-gcc
      "$compiler" -shared "$ASHLAR_ROOT/tests/platforms/bcryptprimitives.c" -o "$2/bcryptprimitives.dll"
      runner=(env WINEPREFIX="$ASHLAR_ROOT/target/wine" WINEPATH="$2" WINEDEBUG=-all wine)
      ;;
    *)
      echo "$1 is not linux-x64, linux-arm64 or win-x64." >&2
      return 2
      ;;
  esac
}
