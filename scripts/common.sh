# Sourced by the other scripts. It leaves the working directory alone, so that relative paths among
# their arguments keep their meaning.
set -euo pipefail

root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
venv=$root/.venv
jobs=${MRC_JOBS:-$(nproc)}
if [[ -n ${MRC_REFERENCE_DIR:-} ]]; then
  # Each test runs in a folder of its own.
  MRC_REFERENCE_DIR=$(realpath --canonicalize-missing -- "$MRC_REFERENCE_DIR")
fi

# The suffix of LLVM's packages and programs. Debian 12's default Clang lacks parts of C++20, and
# its clang-tidy takes three times as long.
llvm=
if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then llvm=-22; fi
tidy=clang-tidy$llvm

die() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# build_targets <whether to configure the tests: ON or OFF> <target>...
# Reports on standard error, which keeps standard output for the program that runs next.
build_targets() {
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake -S "$root" -B "$build" -DMRC_TESTS="$1" \
    --log-level=WARNING >&2
  cmake --build "$build" --parallel "$jobs" --target "${@:2}" >&2
}

# run_tests <argument of ctest>...
run_tests() {
  ctest --test-dir "$build" --parallel "$jobs" --output-on-failure --no-tests=error "$@"
}
