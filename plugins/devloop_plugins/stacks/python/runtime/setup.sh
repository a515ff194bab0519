# Read by ./run and ./test: makes `python` one that has the pinned packages.

# Where the person was, for a command that takes file names.
export CALLER_DIR="${OLDPWD:-$PWD}"

install_packages() {
  [ -z "${PYTHON_PACKAGES_READY:-}" ] || return 0
  if cmp -s "runtime/$1" ".venv/$1"; then return 0; fi
  if [ -s "runtime/$1" ]; then
    echo "Installing runtime/$1 into .venv" >&2
    [ -x .venv/bin/pip ] || "$python3" -m venv .venv >&2
    python -m pip install --quiet --disable-pip-version-check --only-binary :all: --no-deps -r "runtime/$1" >&2
  fi
  cp "runtime/$1" ".venv/$1"
}

if [ -z "${PYTHON_PACKAGES_READY:-}" ]; then
  python3=$(command -v python3) || { echo "Python 3.11 or later is needed." >&2; exit 1; }
  if [ ! -x .venv/bin/python ]; then
    "$python3" -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed.")'
    "$python3" -m venv --clear --without-pip .venv >&2
  fi
  export PATH="$PWD/.venv/bin:$PATH"
fi
install_packages requirements.txt
