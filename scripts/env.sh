# shellcheck shell=bash
# Sourced by the other scripts, or by you: `. scripts/env.sh`. It puts a suitable dotnet on PATH. Its functions find the
# other tools, and install pinned ones into .tools/ where there are none.

ASHLAR_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export ASHLAR_ROOT ASHLAR_KERNEL_CACHE=${ASHLAR_KERNEL_CACHE:-$ASHLAR_ROOT/target/kernels}

# Installs scripts/tools/NAME.yml into .tools/NAME, unless that very list is already there.
ashlar_install() {
  local prefix="$ASHLAR_ROOT/.tools/$1" machine list manager
  machine=$(uname -m)
  list=$(sed "s/@PLATFORM@/linux-${machine/x86_64/64}/g" "$ASHLAR_ROOT/scripts/tools/$1.yml")
  cmp -s - "$prefix/installed.yml" <<<"$list" && return
  for manager in micromamba mamba conda; do
    command -v "$manager" >/dev/null || continue
    echo "Installing $2 into .tools/$1 with $manager. This is done once, and may take a minute or two." >&2
    rm -rf "$prefix" && mkdir -p "$ASHLAR_ROOT/.tools" && echo "$list" >"$prefix.yml" &&
      "$manager" env create --yes --quiet --prefix "$prefix" --file "$prefix.yml" >&2 &&
      mv "$prefix.yml" "$prefix/installed.yml"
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

# Names the folder of a .NET 8 SDK in ASHLAR_DOTNET8. Builds take net8.0's reference assemblies from it, and tests run
# on its runtime.
ashlar_find_dotnet8() {
  if [[ -z ${ASHLAR_DOTNET8:-} ]]; then
    ashlar_install dotnet8 "the .NET 8 SDK" || return
  fi
  export ASHLAR_DOTNET8=${ASHLAR_DOTNET8:-$ASHLAR_ROOT/.tools/dotnet8/lib/dotnet}
}

# Prints what ASHLAR_CUDA_ARCHS must be for this machine's GPUs: the code that a package would run on each.
ashlar_local_architectures() {
  local capabilities capability wanted=()
  capabilities=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -oE '^[0-9]+\.[0-9]') || true
  # A driver that does not answer may have any GPU.
  if [[ -z $capabilities ]] && PATH=$PATH:/sbin ldconfig -p 2>/dev/null | grep 'libcuda\.so\.1' >/dev/null; then
    capabilities="7.5 8.0 10.0 12.0 later"
    [[ $(uname -m) != aarch64 ]] || capabilities+=" 8.7"
  fi
  for capability in $capabilities; do
    case $capability in
      [1-6].? | 7.[0-4]) ;;
      7.5 | 8.7 | 9.0) wanted+=("${capability/./}-real") ;;
      8.? | 10.[03] | 12.?) wanted+=("${capability%.*}0-real") ;;
      *) wanted+=(90) ;;
    esac
  done
  printf '%s\n' "${wanted[@]:-none}" | sort -V | sort -snu | paste -sd ,
}

# Blackwell needs nvcc 12.8, and what 13 builds does not load on a CUDA 12 driver. The one on PATH serves only if it
# also accepts the system's compiler and headers. The pinned one brings its own.
ashlar_find_nvcc() {
  [[ -n ${NVCC:-} ]] && return
  if nvcc --version 2>/dev/null | grep -qE 'release 12\.[89]' &&
    nvcc -ccbin "${NVCC_CCBIN:-g++}" -x cu --ptx -arch=compute_75 /dev/null -o /dev/null 2>/dev/null; then
    NVCC=$(command -v nvcc)
  elif ashlar_install cuda "the CUDA 12.9 compiler"; then
    NVCC=$ASHLAR_ROOT/.tools/cuda/bin/nvcc
    NVCC_CCBIN=$ASHLAR_ROOT/.tools/cuda/bin/$(uname -m)-conda-linux-gnu-g++
    export NVCC_CCBIN
  else
    echo "Going on without it: the CPU works, and a GPU needs NVRTC." >&2
    return 0
  fi
  export NVCC
}

# For tests and benchmarks that compare with SciPy or igraph.
ashlar_find_scipy() {
  [[ -n ${ASHLAR_PYTHON:-} ]] && return
  ashlar_install scipy "a Python with SciPy (ASHLAR_PYTHON names your own)" &&
    export ASHLAR_PYTHON="$ASHLAR_ROOT/.tools/scipy/bin/python"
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

# With ASHLAR_DRAFT set, packages take half as long to build, and are fit only for tests.
ashlar_is_draft() { [[ -n ${ASHLAR_DRAFT:-} ]]; }

# Makes builds hold the kernels that a package for the runtime holds. A draft has the three architectures that the
# kernels' source tells apart.
ashlar_build_as_packed() {
  export ASHLAR_CUDA_ARCHS=75,80,90,100,120
  [[ $1 != linux-arm64 ]] || ASHLAR_CUDA_ARCHS=75,80,87,90,100,120
  # The package has no room for code that Windows is unlikely to run. PTX serves a B200 there.
  [[ $1 != win-x64 ]] || ASHLAR_CUDA_ARCHS=75,80,90,120
  ! ashlar_is_draft || ASHLAR_CUDA_ARCHS=75,80,90
  ashlar_find_nvcc
}

# Makes builds hold the kernels that ASHLAR_CUDA_ARCHS names, or else just those that this machine can run.
ashlar_build_for_this_machine() {
  export ASHLAR_CUDA_ARCHS=${ASHLAR_CUDA_ARCHS:-$(ashlar_local_architectures)}
  [[ $ASHLAR_CUDA_ARCHS == none ]] || ashlar_find_nvcc
}

export ASHLAR_XZ=${ASHLAR_XZ-$(command -v xz)}

if ! command -v cargo >/dev/null; then
  echo "Install Rust 1.94 or later, for example with rustup." >&2
  return 1
fi
ashlar_find_dotnet
