# shellcheck shell=bash
# Sourced by the other scripts, or by you: `. scripts/env.sh`. It puts a suitable dotnet and nvcc on PATH,
# installing pinned ones into .tools/ where there are none.

ASHLAR_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export ASHLAR_ROOT ASHLAR_KERNEL_CACHE=${ASHLAR_KERNEL_CACHE:-$ASHLAR_ROOT/target/kernels}

# Installs scripts/tools/NAME.yml into .tools/NAME, unless that very list is already there.
ashlar_install() {
  local list="$ASHLAR_ROOT/scripts/tools/$1.yml" prefix="$ASHLAR_ROOT/.tools/$1" manager
  cmp -s "$list" "$prefix/installed.yml" && return
  for manager in micromamba mamba conda; do
    command -v "$manager" >/dev/null || continue
    echo "Installing $1 into .tools/ with $manager" >&2
    rm -rf "$prefix"
    "$manager" env create --yes --quiet --prefix "$prefix" --file "$list" >&2 && cp "$list" "$prefix/installed.yml"
    return
  done
  echo "Install $2, or install micromamba so that it can be fetched for you." >&2
  return 1
}

ashlar_find_dotnet() {
  if ! dotnet --list-sdks 2>/dev/null | grep -q '^10\.'; then
    ashlar_install dotnet "the .NET 10 SDK" || return
    export DOTNET_ROOT="$ASHLAR_ROOT/.tools/dotnet/lib/dotnet"
    export PATH="$DOTNET_ROOT:$PATH"
  fi
  export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 DOTNET_NOLOGO=1
  export TESTINGPLATFORM_TELEMETRY_OPTOUT=1 MSBUILDDISABLENODEREUSE=1
  # A folder of packages, for machines that reach no NuGet server.
  local feed=${ASHLAR_NUGET_FEED:-$ASHLAR_ROOT/../shared/nuget}
  if [[ -n ${ASHLAR_NUGET_FEED:-} || -d $feed ]]; then
    RestoreSources=$(cd "$feed" && pwd) || return
    export RestoreSources NuGetAudit=false
  fi
}

# Blackwell needs nvcc 12.8, and what 13 builds does not load on a CUDA 12 driver.
ashlar_find_nvcc() {
  [[ -n ${NVCC:-} ]] && return
  if nvcc --version 2>/dev/null | grep -qE 'release 12\.[89]'; then
    NVCC=$(command -v nvcc)
  elif ashlar_install cuda "the CUDA 12.9 toolkit"; then
    NVCC="$ASHLAR_ROOT/.tools/cuda/bin/nvcc"
  else
    echo "Going on without it: the CPU works, and a GPU needs NVRTC." >&2
    return 0
  fi
  export NVCC
}

# For tests and benchmarks that compare with SciPy or igraph.
ashlar_find_scipy() {
  [[ -n ${ASHLAR_PYTHON:-} ]] && return
  ashlar_install scipy "SciPy and name its Python in ASHLAR_PYTHON" && export ASHLAR_PYTHON="$ASHLAR_ROOT/.tools/scipy/bin/python"
}

# Makes cargo link against glibc 2.28, here and for Arm.
ashlar_link_portably() {
  ashlar_install cross "the toolchains of scripts/tools/cross.yml" || return
  export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=$ASHLAR_ROOT/.tools/cross/bin/x86_64-conda-linux-gnu-gcc
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$ASHLAR_ROOT/.tools/cross/bin/aarch64-conda-linux-gnu-gcc
}

# The cargo that has other platforms' standard libraries. It is also the oldest that Ashlar supports.
ashlar_cross_cargo() {
  ashlar_link_portably && PATH=$ASHLAR_ROOT/.tools/cross/bin:$PATH CARGO_TARGET_DIR=$ASHLAR_ROOT/target/cross cargo "$@"
}

# Runs a command whose builds are quick: not optimised, and with overflow checks.
ashlar_unoptimised() {
  CARGO_PROFILE_DEV_OPT_LEVEL=0 CARGO_PROFILE_DEV_DEBUG=0 "$@"
}

export ASHLAR_XZ=${ASHLAR_XZ-$(command -v xz)}

if ! command -v cargo >/dev/null; then
  echo "Install Rust 1.94 or later, for example with rustup." >&2
  return 1
fi
ashlar_find_dotnet && ashlar_find_nvcc
