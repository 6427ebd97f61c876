# Sourced by the benchmarks that run servers, with the folder of the programs. It moves to a scratch
# folder, and on exit removes that and ends the background jobs.
PATH=$(realpath -- "$1"):$PATH
folder=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -r "$folder"' EXIT
cd "$folder"

# start LOG TEXT COMMAND...: in the background, until it has printed the text.
start() {
  "${@:3}" >"$1" 2>&1 &
  until grep -qs "$2" "$1"; do
    kill -0 $! 2>/dev/null || { cat "$1" >&2 && exit 2; }
    sleep 0.1
  done
}
